"""The command lines of cloud providers. They have thousands of verbs, so these are known by their first word."""

import re
from collections.abc import Sequence
from itertools import takewhile

from shellguard.analysis.call import Call, Unknown, could_be_flag
from shellguard.analysis.effects.inner import judge_inner
from shellguard.analysis.effects.sql_clients import judge_sql, standard_input
from shellguard.analysis.effects.verbs import (
    Verbs,
    asks_help,
    is_set,
    match,
    may_write,
    names_a_loss,
    report,
    rule,
    shown,
    tool,
)
from shellguard.analysis.options import read_options

AWS_OPTIONS = """--profile= --region= --output= --query= --endpoint-url= --color= --ca-bundle= --cli-read-timeout=
    --cli-connect-timeout= --cli-binary-format= --exclude= --include= --acl= --storage-class= --content-type=
    --cache-control= --content-encoding= --metadata= --metadata-directive= --sse= --sse-kms-key-id= --source-region=
    --expires= --expected-size= --request-payer= --dry-run|--dryrun --generate-cli-skeleton"""
AWS_LISTS = r"(?:describe|list|search|lookup|filter|head)-.*|ls|tail|wait|scan|query|presign|get-caller-identity|help"
AWS_READS = r"""(?x)(?:batch-|admin-|transact-)?(?:get|list|describe|validate|simulate|estimate
    |preview|test|select|check
    |download|decode|detect|assume-role|receive|generate-(?:db-auth|presigned|random|data-key))(?:-.*)?
    |update-kubeconfig|log(?:in|out)|(?:en|de)crypt|start-(?:query|live-tail)"""
AWS_LOSSES = ("rb", "mv", "put-item", "batch-write-item", "transact-write-items", "execute-statement")

READS = r"""(?x)(?:list|ls|describe|show|get|read|cat|du|tail|logs?|info|version|wait|exists|check|search|query|download
    |print|access|view|status|validate|what-if|lint|help|pull|browse|stat|hash|sign-url|generate-sas)(?:-.*)?"""
CHANGES = r"""(?x)(?:create|delete|destroy|remove|rm|update|upgrade|patch|put|set|unset|add|deploy
    |undeploy|apply|submit|up|start|stop|restart|reboot|rebuild|reset|resize|scale|suspend|resume|pause|deallocate
    |redeploy|enable|disable|attach|detach|assign|unassign|import|restore|rollback|promote|failover|swap|move
    |rename|clone|copy|upload|sync|purge|cancel|publish|invoke|call|execute|run|trigger|grant|revoke|rotate|renew
    |regenerate|register|unregister|snapshot|terminate|launch|shutdown|power|poweron|poweroff|drain|replace|migrate
    |undelete|write|open-port|build|config-zip|link|unlink|associate|reimage|ack|untag)(?:-.*)?"""
PROVIDER_LOSSES = ("mv", "patch", "rebuild", "reimage")
# With these, a copy also deletes what the source lacks.
MIRRORING = ("--delete-unmatched-destination-objects", "--delete-destination", "--delete-removed", "--delete")
# The first words of commands that only concern this machine.
LOCAL_GROUPS = "config configure auth components init login logout extension bicep context completion topic upgrade"
# Groups that are named like verbs.
VERB_GROUPS = ("run", "deploy", "snapshot", "logs", "search", "access-context-manager")
PROVIDER_OPTIONS = """--project= --account= --configuration= --format= --zone= --region= --verbosity= --subscription=
    -g|--resource-group= -n|--name= -o|--output= --query= --context= --profile= --os-cloud= -m|--method= --command=
    --impersonate-service-account="""


@rule(
    "aws awslocal",
    {
        "aws --region eu-west-1 sqs purge-queue --queue-url x": "cloud!",
        "aws s3 sync dist s3://site --exclude '*.map'": "cloud",
        "aws s3 mv s3://inbox/a.csv .": "cloud!",
        "aws s3 sync dist s3://site --delete": "cloud!",
        "aws s3 rb s3://site --force": "cloud!",
        "aws ec2 stop-instances --instance-ids i-1": "cloud",
        "aws s3 sync s3://site dist --delete": "",
        "aws ec2 terminate-instances --dry-run": "",
        "aws ec2 terminate-instances help": "",
        "aws configure set region eu-west-1": "",
        "aws iam get-role --role-name delete": "",
    },
)
def aws(call: Call) -> None:
    options = read_options(call, AWS_OPTIONS, lenient=True)
    service, operation, *rest = [*options.operands, "", ""]
    if re.fullmatch(AWS_LISTS, operation) or not operation or rest[:1] == ["help"] or options.has("--help"):
        if service in ("configure", "sso") or isinstance(service, Unknown) or any(map(could_be_flag, options.strange)):
            may_write(call)
        return
    may_write(call)
    if service == "s3" and operation in ("cp", "sync", "mv"):
        changes = _reaches_bucket(operation, rest[:2])
    else:
        changes = service not in ("configure", "history") and not re.fullmatch(AWS_READS, operation)
    if changes and not is_set(options, "--dry-run --generate-cli-skeleton"):
        loses = names_a_loss(operation) or operation in AWS_LOSSES or options.has("--delete", "--overwrite")
        report(call, "cloud", f"aws {shown(service)} {shown(operation)} changes AWS resources", destructive=loses)


def _reaches_bucket(verb: str, paths: Sequence[str]) -> bool:
    """Whether a copy or move changes a bucket, and is not just a download."""
    remote = ["://" in path or path[:1] in "$" for path in paths]
    downloads = len(paths) > 1 and "://" in paths[0] and "://" not in paths[-1]
    return any(remote) if verb in ("mv", "move") else bool(remote) and remote[-1] and not downloads


@rule(
    "gcloud az doctl hcloud linode-cli scw oci ibmcloud openstack eksctl vultr-cli civo exo yc databricks",
    {
        "gcloud run deploy web --source .": "cloud",
        "gcloud storage cp a.txt gs://bucket": "cloud",
        "az rest --method delete --url /x": "cloud!",
        "doctl compute droplet delete web": "cloud!",
        "eksctl create cluster": "cloud",
        "gcloud run services describe delete": "",
        "gcloud storage cp gs://bucket/a.txt .": "",
        "gcloud config set project shop": "",
        "az account set -s prod": "",
        "az aks get-credentials -g a -n b": "",
    },
)
def provider(call: Call) -> None:
    options = read_options(call, PROVIDER_OPTIONS, lenient=True)
    if asks_help(call, options):
        return
    words = [word for word in options.operands if word not in ("alpha", "beta")]
    verb = _provider_verb(call, words)
    path = words[: words.index(verb) + 1] if verb else words[:1]
    if verb not in ("list", "describe", "show", "ls") or any("file" in word for word in options.strange):
        may_write(call)
    action = (options.value("-m") or "get").lower() if words[:1] == ["rest"] else verb
    if _changes_cloud(call, words, action) and not is_set(options, "--dry-run --dryrun --what-if --validate-only"):
        loses = names_a_loss(action) or action in PROVIDER_LOSSES or options.has(*MIRRORING)
        report(
            call, "cloud", f"{' '.join([call.program, *map(shown, path)])} changes cloud resources", destructive=loses
        )
    if verb == "ssh" and (command := options.value("--command")):
        judge_inner(call, command, "network", "on a virtual machine")
    elif verb == "scp" and ":" in words[-1]:
        report(call, "network", f"{call.program} scp uploads to a virtual machine")


def _changes_cloud(call: Call, words: Sequence[str], action: str) -> bool:
    group = "".join(words[:1])
    if call.program == "gcloud" and group == "storage" and action in ("cp", "mv", "rsync"):
        return _reaches_bucket(action, words[2:])
    if group == "rest":
        return action not in ("get", "head", "options")
    picks_account = group in ("account", "cloud") and action == "set" and words[1] == action
    if call.program != "eksctl" and (group in LOCAL_GROUPS.split() or picks_account):
        return False
    return bool(re.fullmatch(CHANGES, action)) and not action.endswith("kubeconfig")


def _provider_verb(call: Call, words: Sequence[str]) -> str:
    """Whatever follows the verb names a resource, and may be called anything."""
    # All of az's arguments are options, so its verb is the last word before them.
    leading = list(takewhile(lambda word: not word.startswith("-"), call.args))
    if call.program == "az" and leading and leading[-1] in words:
        return leading[-1]
    for index, word in enumerate(words[:8]):
        if word in VERB_GROUPS and index + 1 < len(words) and (index == 0 or re.fullmatch(READS, words[index + 1])):
            continue
        if word in ("cp", "mv", "rsync", "ssh", "scp") or re.fullmatch(READS, word) or re.fullmatch(CHANGES, word):
            return word
    return ""


BUCKETS = Verbs(
    "cloud",
    "changes a bucket",
    "rm|del|remove|mb|rb|make|put|setmeta|setacl|setpolicy|compose|rewrite, * set|ch|create|delete",
    reads="ls|list|la|du|cat|stat|version|hash|info, * get",
    destroys="rb",
    local="config|cat|ls|get|stat *",
    options="-o= -h= -u= -i= -x= -z= -a= -j= --endpoint-url= --profile= --exclude= --include=",
)


@rule(
    "gsutil s3cmd s5cmd azcopy",
    {
        "gsutil -m rsync -r site gs://site": "cloud",
        "gsutil rsync -d site gs://site": "cloud!",
        "s3cmd del s3://a/b": "cloud!",
        "gsutil cp gs://a/b .": "",
    },
)
def bucket_tool(call: Call) -> None:
    options = BUCKETS.read(call)
    if not (verb := match("cp|mv|copy|rsync|sync", options)):
        BUCKETS.judge(call)
        return
    may_write(call)
    rehearsal = options.has("--dry-run", "--help") or (verb == ["rsync"] and options.has("-n"))
    if not rehearsal and _reaches_bucket(verb[0], options.operands[1:]):
        loses = verb == ["mv"] or options.has("-d", *MIRRORING)
        report(call, "cloud", f"{call.program} {verb[0]} changes a bucket", destructive=loses)


@rule("bq", {"bq rm -f shop.orders": "cloud!", "bq query 'drop table a.b'": "database!", "bq query 'select 1'": ""})
def bigquery(call: Call) -> None:
    verbs = Verbs(
        "cloud",
        "changes BigQuery",
        "mk|rm|cp|load|update|insert|extract|truncate",
        destroys="load --replace",
        dry_run="--dry_run",
    )
    verbs.judge(call)
    options = verbs.read(call)
    if options.operands[:1] == ["query"] and not options.has("--dry_run", "--help"):
        judge_sql(call, options.operands[-1] if options.operands[1:] else standard_input(call), "other")


tool(
    "vault bao consul nomad",
    Verbs(
        "cloud",
        "changes the service",
        """write|delete|run|stop, * put|patch|write|delete|destroy|create|revoke|enable|disable|run
        |stop|set|import|restore""",
    ),
    must="vault kv put secret/app a=b",
    loses="vault kv destroy secret/app",
    must_not="vault kv get secret/app",
)

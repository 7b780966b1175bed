"""Infrastructure as code. These tools keep state and caches beside the code, so they stay opaque."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.inner import judge_inner
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, asks_help, may_write, report, rule, shown, tool
from shellguard.analysis.options import read_options

DOES = "changes infrastructure"
ANSIBLE = """-i|--inventory= -l|--limit= -u|--user= -e|--extra-vars= -t|--tags= -f|--forks= -c|--connection=
    -m|--module-name= -a|--args= -C|--check"""
ANSIBLE_REHEARSALS = "-C|--check --syntax-check --list-hosts --list-tasks --list-tags"

tool(
    "terraform tofu terragrunt tflocal",
    Verbs(
        "cloud",
        DOES,
        """apply|destroy|import|taint|untaint|force-unlock|apply-all|destroy-all, run-all|run apply|destroy,
        state rm|mv|push|replace-provider, workspace delete""",
        reads="version|output|show, state list|show, workspace list|show",
        # Applying a plan removes and replaces whatever the code no longer describes.
        destroys="apply|apply-all, run-all|run apply, state push",
        options="-json -raw -no-color -chdir= --terragrunt-working-dir= --working-dir=",
    ),
    must="tofu -chdir=infra import aws_instance.web i-1",
    loses="terraform destroy -auto-approve",
    must_not="terraform plan -destroy",
)
tool(
    "pulumi",
    Verbs(
        "cloud",
        DOES,
        "up|update|destroy|down|import|refresh|cancel|watch, stack rm|import, state delete|move|rename",
        destroys="up|down",
        options="-C|--cwd= -s|--stack=",
        dry_run="--preview-only",
    ),
    loses="pulumi -s dev up -y",
    must_not="pulumi preview",
)
tool(
    "cdk aws-cdk cdktf sam serverless sls sst chalice zappa copilot amplify azd eb",
    Verbs(
        "cloud",
        DOES,
        """deploy|destroy|delete|remove|bootstrap|rollback|sync|publish|push|undeploy|invoke|provision|up|down|terminate
        |setenv, svc|env|job|app deploy|delete, remote invoke, secret set|remove""",
        destroys="down|undeploy",
        local="invoke local, deploy list",
        options="--profile= -s|--stage= -r|--region= -a|--app= -c|--context|--config=",
        dry_run="--dry-run --noDeploy --preview",
    ),
    loses="cdk --profile dev destroy",
    must_not="sls invoke local -f hello",
)
tool("packer", Verbs("cloud", "makes machine images", "build"), must="packer build .", must_not="packer validate .")
tool(
    "ansible-playbook ansible-pull",
    Verbs("cloud", "changes the hosts in its inventory", ALWAYS, options=ANSIBLE, dry_run=ANSIBLE_REHEARSALS),
    must="ansible-playbook -i prod site.yml",
    must_not="ansible-playbook -C site.yml",
)
tool(
    "kamal cap dep salt salt-call puppet",
    Verbs(
        "cloud",
        "changes servers",
        "** deploy|deploy:rollback|redeploy|rollback|setup|remove|apply|state.apply|state.highstate",
        dry_run="--dry-run --noop",
    ),
    must="cap production deploy",
    must_not="puppet apply --noop site.pp",
)


@rule(
    "ansible", {"ansible web -m service -a name=nginx": "cloud", "ansible all -m ping": "", "ansible a -a uptime": ""}
)
def ansible(call: Call) -> None:
    options = read_options(call, ANSIBLE, lenient=True)
    may_write(call)
    module = (options.value("-m") or "command").rpartition(".")[2]
    if asks_help(call, options) or options.has("-C", "--list-hosts"):
        return
    if module in ("command", "shell", "raw"):
        judge_inner(call, options.value("-a") or "", "cloud", "on the hosts in its inventory")
    elif module not in ("ping", "setup", "debug", "stat", "find", "slurp") and not module.endswith(("_facts", "_info")):
        loses = "state=absent" in (options.value("-a") or "")
        report(
            call, "cloud", f"the ansible module {shown(module)} changes the hosts in its inventory", destructive=loses
        )

"""Kubernetes clients, and the tools that make clusters."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.docker import copy
from shellguard.analysis.effects.inner import judge_inner, pass_on_effects
from shellguard.analysis.effects.verbs import Verbs, is_set, may_write, report, rule, shown, tool

KUBECTL = Verbs(
    "container",
    "changes the cluster",
    """apply|create|delete|replace|patch|edit|scale|autoscale|expose|run|set|label|annotate|taint|cordon|uncordon|drain
    |debug|new-app|new-project|new-build|start-build|cancel-build|import-image|tag|idle,
    rollout undo|restart|pause|resume|latest, certificate approve|deny, auth reconcile, policy add-*|remove-*,
    adm drain|cordon|uncordon|taint|prune, adm policy add-*|remove-*, argo rollouts promote|abort|undo|restart|set""",
    reads="""$, get|describe|logs|top|explain|version|api-*|events|wait|whoami|status|projects, cluster-info $,
    rollout status|history, auth can-i|whoami, config view|current-context|get-*, apply view-last-applied""",
    destroys="apply --prune|--force",
    local="label|annotate --list, set env --list",
    options="""-n|--namespace= --context= --kubeconfig= --cluster= --user= -s|--server= --token= --as= -v= -o|--output=
        -l|--selector= -c|--container= --request-timeout= --pod-running-timeout=""",
    dry_run="--dry-run --local",
    risky="--profile-output= --cache-dir= --log-file= --profile=",
    harmless="""-A -f -k -L -p -R -w --all-containers --all-namespaces --field-selector --filename --for --from-file
        --from-literal --grace-period --ignore-not-found --image --minify --overwrite --previous --prune --recursive
        --replicas --revision --show-labels --sort-by --type --wait --client --containers --list
        --from --to-revision""",
    remote=True,
)
HELM = Verbs(
    "container",
    "changes a release in the cluster",
    "install|upgrade|uninstall|delete|del|un|rollback|test, secrets install|upgrade",
    reads="list|ls|status|history|get|version|env|search, repo list",
    destroys="un",
    options="-n|--namespace= --kube-context= --kubeconfig= -f|--values= --set= --version=",
    harmless="-a -A -o --all-namespaces --max --output --revision --versions",
)


@rule(
    "kubectl oc kubecolor",
    {
        "kubectl --context prod -n get delete pod web": "container!",
        "kubectl apply --prune -f app.yaml": "container!",
        "kubectl apply --dry-run=none -f app.yaml": "container",
        "kubectl exec -it web -c app -- sh -c 'rm /tmp/lock'": "container!",
        "kubectl cp app.conf web:/etc": "container",
        "kubectl exec web -- ls /tmp": "",
        "kubectl auth can-i delete pods": "",
        "kubectl config use-context prod": "",
        "kubectl drain node-1 --dry-run=client": "",
    },
)
def kubectl(call: Call) -> None:
    options = KUBECTL.read(call)
    verb = "".join(options.operands[:1])
    command = options.operands[2 if options.separator is None else options.separator :]
    if options.has("--help"):
        return
    if verb in ("exec", "rsh"):
        pod = shown("".join(options.operands[1:2]))
        judge_inner(call, command or ["sh"], "container", f"in the {pod} pod")
    elif verb in ("cp", "rsync"):
        copy(call, options.operands)
    else:
        KUBECTL.judge(call)
        # These start an editor, or record their work in the kubeconfig.
        if verb in ("edit", "new-project") or options.has("--edit"):
            may_write(call)
        if verb == "run" and options.separator is not None and not is_set(options, "--dry-run"):
            pass_on_effects(call, command, "in a pod")


@rule("helm", {"helm -n a uninstall web": "container!", "helm push a.tgz oci://r": "network", "helm repo add a b": ""})
def helm(call: Call) -> None:
    HELM.judge(call)
    options = HELM.read(call)
    if options.operands[:1] in (["push"], ["cm-push"]) and not options.has("--help"):
        report(call, "network", "helm push uploads a chart to a registry")


@rule("k3s microk8s", {"k3s kubectl delete ns test": "container!", "microk8s kubectl get pods": ""})
def distribution(call: Call) -> None:
    if list(call.args[:1]) in (["kubectl"], ["helm"], ["crictl"], ["ctr"]):
        call.run(call.args)
    else:
        Verbs("container", "changes the cluster", "start|stop|reset|enable|disable|server|agent").judge(call)


tool(
    "kind minikube k3d kubeadm",
    Verbs(
        "container",
        "changes a local cluster",
        """create|delete|load|start|stop|pause|unpause|init|join|reset, upgrade apply, addons enable|disable,
        cluster|node|registry|image create|add|delete|rm|start|stop|load|import|build, kubectl apply|create|delete""",
        reads="get|version|status|ip, cluster|node|addons|profile list",
        options="-p|--profile= --name=",
    ),
    loses="minikube -p dev delete",
    must_not="kind get clusters",
)
tool(
    "helmfile skaffold tilt kapp istioctl flux argocd argo velero kn devspace",
    Verbs(
        "container",
        "changes the cluster",
        """apply|sync|destroy|delete|deploy|run|dev|up|down|ci|install|uninstall|upgrade|bootstrap|reconcile|suspend
        |resume|create|submit|purge, * sync|create|delete|set|rollback|update|patch""",
        destroys="down",
        local="get|list|logs|describe|diff *",
        options="-n|--namespace= -e|--environment= -f|--file= -l|--selector= --context=",
        dry_run="--dry-run --export",
    ),
    must="argocd app sync shop",
    must_not="helmfile -e prod diff",
)

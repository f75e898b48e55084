use super::definition::{GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Cluster, Host, Target};
use crate::decide::reads::Read;
use crate::model::{Advice, Command, Guard, Objection, text};

const UNCORDONED: Rule = Rule::hazard(
    "node-uncordoned",
    "Cordon the Node. It can be waived only on a host that is down.",
)
.waivable();
const PODS_UNREAD: Rule = Rule::unknown(
    "pods-unread",
    "Grant the list of pods or, for files, collect the pods of every namespace.",
);
const PODS: Rule = Rule::hazard(
    "pods-remain",
    "Drain the Node. It can be waived only on a host that is down.",
)
.waivable();

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Idle,
    passes_when: "No Node is on the VM, or the Node is cordoned and has only DaemonSet, mirror and finished pods.",
    reads: &[Read::Nodes, Read::Pods],
    rules: &[UNCORDONED, PODS_UNREAD, PODS],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>, objections: &mut Objections<'_>) {
    let is_vm_down = host.seen().is_some_and(|seen| seen.state().is_down());
    for node in Target::Machine(host).nodes(cluster) {
        let name = &node.meta.name;
        let waivable = is_vm_down && !node.ready;
        if !node.cordoned {
            let remedy = Advice::to_run("Cordon the Node", Command::oc("adm cordon").value(name));
            let objection =
                objections.about(&UNCORDONED, name, format!("Node {name} is not cordoned"));
            objections.add(Objection {
                remedy,
                waivable,
                ..objection
            });
        }
        if !cluster.knows_pods_of(node) {
            objections.raise_about(
                &PODS_UNREAD,
                name,
                format!("the pods of Node {name} were not collected"),
            );
        }
        let pods = cluster.pods_to_evict(node);
        if !pods.is_empty() {
            let drain = Command::oc("adm drain")
                .value(name)
                .words("--ignore-daemonsets");
            let detail = format!(
                "Node {name} still runs pod {}",
                text::list(pods.iter().map(|pod| pod.meta.path()))
            );
            let objection = objections.about(&PODS, name, detail);
            objections.add(Objection {
                remedy: Advice::to_run("Drain the Node", drain),
                waivable,
                ..objection
            });
        }
    }
}

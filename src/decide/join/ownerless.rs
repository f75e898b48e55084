//! The Nodes and VMs that no Machine claims, and whether every Machine that could was asked.

use std::collections::HashSet;

use strum::VariantArray;

use super::cluster::Cluster;
use super::host::Vm;
use super::scope_view::{ScopeView, Seen};
use crate::model::{
    Api, Cause, CloudErrorKind, ClusterId, Instance, Key, MachineRef, Node, Object, ObjectKind,
    Phase, Provider, Query, SourceStatus, State,
};

/// A VM has its Machine's name, which on some clouds is not the Node's.
pub fn former_vm_name(node: &Node) -> &str {
    node.machine
        .as_ref()
        .map_or(&node.meta.name, |machine| &machine.path.name)
}

impl<'a> Cluster<'a> {
    /// The APIs whose Machines were asked for, or of which a Node shows a sign.
    fn apis_in_use(&self) -> impl Iterator<Item = Api> {
        Api::VARIANTS.iter().copied().filter(|api| {
            let list = self.snapshot.coverage.of_kind(api.row().machines);
            list.is_some_and(|list| list.status != SourceStatus::Skipped)
                || self.strays.iter().any(|node| node.api() == Some(*api))
        })
    }

    /// A shared scope's marks are read against the audited cluster's name, so no VM of a workload cluster has one.
    pub fn knows_marks(&self) -> bool {
        !self.snapshot.is_workload() || self.snapshot.has_own_scopes()
    }

    /// Says which workload cluster an object that has no namespace belongs to.
    pub fn placed(&self, object: Object) -> Object {
        match &self.snapshot.cluster {
            ClusterId::Audited => object,
            ClusterId::Workload(cluster) => Object {
                namespace: cluster.namespace.clone(),
                cluster: Some(cluster.name.clone()),
                ..object
            },
        }
    }

    /// Each API's Machines were listed where that API keeps them, which is enough to report an orphan.
    pub fn knows_usual_owners(&self) -> bool {
        let is_listed = |api: Api| {
            let namespace = api.row().usual_namespace.map(str::to_owned);
            self.snapshot.coverage.is_whole(&Query {
                namespace,
                ..Query::all(api.row().machines)
            })
        };
        let is_hosted = self
            .snapshot
            .infrastructure
            .as_ref()
            .is_some_and(|infrastructure| infrastructure.hosted);
        self.knows_marks()
            && !is_hosted
            && self.partial_list().is_none()
            && self.apis_in_use().all(is_listed)
    }

    /// They were listed in every namespace, which it takes to delete one.
    pub fn knows_every_owner(&self) -> bool {
        self.apis_in_use()
            .all(|api| self.snapshot.has_all(api.row().machines))
    }

    /// The Machine that a Node names would have been read, if it existed.
    pub fn would_have_read(&self, machine: &MachineRef) -> bool {
        let query = Query::all(machine.api.row().machines).within(&machine.path.namespace);
        self.snapshot.coverage.is_whole(&query)
    }

    /// The Nodes with no Machine that once had one, or that are not Ready.
    pub fn suspect_nodes(&self) -> impl Iterator<Item = &'a Node> {
        let is_suspect = |node: &&Node| match &node.machine {
            Some(machine) => {
                self.judges_namespace(&machine.path.namespace) && self.would_have_read(machine)
            }
            None => !node.ready && !self.snapshot.is_workload(),
        };
        let are_lists_whole = self.partial_list().is_none();
        self.strays
            .iter()
            .copied()
            .filter(move |node| are_lists_whole && node.managed_by.is_none())
            .filter(is_suspect)
    }

    fn judges_namespace(&self, namespace: &str) -> bool {
        let has_machines = || {
            self.hosts
                .iter()
                .any(|host| host.machine.meta.namespace == namespace)
        };
        self.policy.covers(namespace)
            && (namespace == self.policy.machine_namespace()
                || has_machines()
                || self
                    .snapshot
                    .workload_name()
                    .is_some_and(|name| name.namespace == namespace))
    }

    /// Some old providerIDs are a bare id, which says nothing of its cloud.
    pub fn provider_of(&self, node: &Node) -> Option<Provider> {
        let is_bare = node
            .provider_id
            .as_deref()
            .is_some_and(|id| !id.contains("://"));
        if node.provider.is_none() && is_bare {
            return self.snapshot.infrastructure.as_ref()?.provider;
        }
        node.provider
    }

    /// A Node with no Machine has no scope of its own, so its VM could be in any of these.
    pub fn scopes_for_stray(&self, node: &Node) -> Vec<&ScopeView<'a>> {
        let exists = |view: &ScopeView<'_>| {
            view.inventory
                .error
                .as_ref()
                .is_none_or(|error| error.kind != CloudErrorKind::NoSuchLocation)
        };
        self.scopes_of(self.provider_of(node))
            .filter(|view| view.proof.matters && exists(view))
            .collect()
    }

    pub fn vm_of_stray(&self, node: &Node) -> Vm<'a> {
        let Some(id) = &node.vm_id else {
            return Vm::Unknown("the Node has no providerID".to_owned());
        };
        if let Some(seen) = self
            .scopes_of(self.provider_of(node))
            .find_map(|view| view.with_id(id).first().copied())
        {
            return Vm::Present(seen);
        }
        let scopes = self.scopes_for_stray(node);
        if scopes.is_empty() {
            return Vm::Unknown("the cloud was not read".to_owned());
        }
        let reports = || {
            node.kubelet_reports()
                .then(|| "no scope that was read has it, but its kubelet still reports".to_owned())
        };
        scopes
            .iter()
            .find_map(|view| view.doubt_about(&Key::Id(id.clone())))
            .or_else(reports)
            .map_or(Vm::Absent, Vm::Unknown)
    }

    pub fn node_object(&self, node: &Node) -> Object {
        self.placed(Object::new(
            ObjectKind::Node,
            &node.meta.name,
            node.meta.key(),
        ))
    }

    /// The VMs with this cluster's mark that nothing claims, each once, with the scope that shows it.
    pub fn unclaimed_vms(&self) -> Vec<(&ScopeView<'a>, Seen<'a>)> {
        if !self.knows_usual_owners() {
            return Vec::new();
        }
        // Machines name their template by path or by name.
        let named = self
            .index
            .owners
            .iter()
            .filter_map(|owner| owner.vm.template.as_deref()?.rsplit('/').next());
        let templates: HashSet<&str> = named.collect();
        let is_template = |vm: &Instance| {
            vm.template == Some(true)
                || templates.contains(vm.name.as_str())
                || vm.is_installer_image(&self.name)
        };
        let is_orphan = |seen: &Seen<'_>| {
            let vm = seen.instance;
            // The listing can be older than the Machines', so a VM may have gone with its Machine since.
            let has_gone = vm.state == State::Deleting || seen.is_denied();
            let is_ours =
                vm.owned == Some(true) && vm.other_cluster.is_none() && vm.managed_by.is_none();
            is_ours && !self.is_claimed(vm) && !is_template(vm) && !has_gone
        };
        // A gap in a listing hides orphans, but invents none. A Cluster with no Machine has nothing to prove a scope with.
        let is_vacant = self.snapshot.is_workload() && self.hosts.is_empty();
        let usable = self.scopes.iter().filter(|view| match view.proof.distrust {
            None | Some((Cause::INCOMPLETE, _)) => true,
            Some(_) => is_vacant && view.is_only_unproven(),
        });
        let mut found: Vec<_> = usable
            .flat_map(|view| view.all().filter(is_orphan).map(move |seen| (view, seen)))
            .collect();
        found.sort_by_key(|(_, seen)| &seen.instance.id);
        found.dedup_by_key(|(_, seen)| &seen.instance.id);
        found
    }

    /// How many Machines, Nodes and VMs have lost, or may have lost, the record that they belong with.
    pub fn abandoned_count(&self) -> usize {
        *self.abandoned_count.get_or_init(|| {
            let lost = self.living().filter(|host| {
                host.vm_is_absent()
                    && host.machine.once_had_vm()
                    && host.machine.phase != Phase::Failed
            });
            // Past the cap on look-ups, a VM that is missing from a trusted listing counts too.
            let unconfirmed = self
                .unconfirmed()
                .filter(|host| host.machine.phase != Phase::Failed);
            let dead_nodes = self.suspect_nodes().filter(|node| {
                node.vm_id.is_some() && !matches!(self.vm_of_stray(node), Vm::Present(_))
            });
            lost.count() + unconfirmed.count() + dead_nodes.count() + self.unclaimed_vms().len()
        })
    }
}

//! A next step that lies in a cloud, as that cloud's own command.

use super::advice::Advice;
use super::cloud::Resource;
use super::command::Command;
use super::scope::Scope;
use super::vocabulary::ResourceKind;

#[derive(Clone, Copy, PartialEq)]
pub enum VmDeed {
    Show,
    ShowConsole,
    ShowActivity,
    Start,
    Stop,
}

/// A VM, as far as its place and its id are known.
#[derive(Clone, Copy, Default)]
pub struct CloudVm<'a> {
    pub scope: Option<&'a Scope>,
    pub id: Option<&'a str>,
}

impl CloudVm<'_> {
    /// `words` have no full stop. Where there is no command, they stand by themselves.
    pub fn advice(self, deed: VmDeed, words: &str) -> Advice {
        match (self.command(deed), self.id) {
            (Some(command), _) => Advice::to_run(words, command),
            (None, Some(id)) if self.scope.is_some() => {
                Advice::new(format!("{words}. The VM's id is {id}."))
            }
            (None, _) => Advice::new(format!("{words}.")),
        }
    }

    /// Nothing where there is no command.
    pub fn hint(self, deed: VmDeed, words: &str) -> Advice {
        self.command(deed)
            .map(|command| Advice::to_run(words, command))
            .unwrap_or_default()
    }

    fn command(self, deed: VmDeed) -> Option<Command> {
        let (scope, id) = (self.scope?, self.id?);
        let (account, region) = (&scope.location.account, &scope.location.region);
        match scope.location.provider.0 {
            "aws" => Some(with(aws(deed, id), "--region", region)),
            "azure" => Some(azure(deed).value(id)),
            "gcp" => gcp(deed, id),
            "openstack" => Some(with(openstack(deed).value(id), "--os-cloud", account)),
            // govc sends its user's password to that server, so one that only a tenant names is left out.
            "vsphere" if scope.identity().is_some() && !scope.is_shared() => {
                Some(govc(deed)?.value(id))
            }
            "vsphere" => Some(with(govc(deed)?.value(id), "-u", account)),
            "kubevirt" => Some(with(virtctl(deed)?.value(id), "--namespace", account)),
            _ => None,
        }
    }
}

/// The command that shows a port, a NIC or the like.
pub fn to_show_resource(scope: &Scope, resource: &Resource) -> Option<Command> {
    let words = match (scope.location.provider.0, resource.kind) {
        ("azure", _) => {
            return Some(Command::in_cloud("az", "resource show --ids").value(&resource.id));
        }
        ("openstack", ResourceKind::Port) => "port show",
        ("openstack", ResourceKind::Trunk) => "network trunk show",
        _ => return None,
    };
    Some(with(
        Command::in_cloud("openstack", words).value(&resource.id),
        "--os-cloud",
        &scope.location.account,
    ))
}

fn with(command: Command, flag: &'static str, value: &str) -> Command {
    if value.is_empty() {
        command
    } else {
        command.words(flag).value(value)
    }
}

fn aws(deed: VmDeed, id: &str) -> Command {
    let aws = |words| Command::in_cloud("aws", words);
    match deed {
        VmDeed::Show => aws("ec2 describe-instances --instance-ids").value(id),
        VmDeed::ShowConsole => aws("ec2 get-console-output --output text --instance-id").value(id),
        VmDeed::ShowActivity => aws("cloudtrail lookup-events --lookup-attributes")
            .value(&format!("AttributeKey=ResourceName,AttributeValue={id}")),
        VmDeed::Start => aws("ec2 start-instances --instance-ids").value(id),
        VmDeed::Stop => aws("ec2 stop-instances --instance-ids").value(id),
    }
}

fn azure(deed: VmDeed) -> Command {
    let words = match deed {
        VmDeed::Show => "vm get-instance-view --ids",
        VmDeed::ShowConsole => "vm boot-diagnostics get-boot-log --ids",
        VmDeed::ShowActivity => "monitor activity-log list --offset 7d --resource-id",
        VmDeed::Start => "vm start --ids",
        VmDeed::Stop => "vm deallocate --ids",
    };
    Command::in_cloud("az", words)
}

fn gcp(deed: VmDeed, id: &str) -> Option<Command> {
    let [project, zone, name] = <[&str; 3]>::try_from(id.split('/').collect::<Vec<_>>()).ok()?;
    let instances = |verb| {
        Command::in_cloud("gcloud", "compute instances")
            .words(verb)
            .value(name)
            .words("--zone")
    };
    let command = match deed {
        VmDeed::Show => instances("describe"),
        VmDeed::ShowConsole => instances("get-serial-port-output"),
        VmDeed::ShowActivity => Command::in_cloud("gcloud", "compute operations list --filter")
            .value(&format!("targetLink~/{name}$"))
            .words("--zones"),
        VmDeed::Start => instances("start"),
        VmDeed::Stop => instances("stop"),
    };
    Some(command.value(zone).words("--project").value(project))
}

fn openstack(deed: VmDeed) -> Command {
    let words = match deed {
        VmDeed::Show => "server show",
        VmDeed::ShowConsole => "console log show",
        VmDeed::ShowActivity => "server event list",
        VmDeed::Start => "server start",
        VmDeed::Stop => "server stop",
    };
    Command::in_cloud("openstack", words)
}

fn govc(deed: VmDeed) -> Option<Command> {
    let words = match deed {
        VmDeed::Show => "vm.info -r -vm.uuid",
        VmDeed::ShowConsole => "vm.console -h5 -vm.uuid",
        VmDeed::ShowActivity => return None,
        VmDeed::Start => "vm.power -on -vm.uuid",
        VmDeed::Stop => "vm.power -s -vm.uuid",
    };
    Some(Command::in_cloud("govc", words))
}

fn virtctl(deed: VmDeed) -> Option<Command> {
    let words = match deed {
        VmDeed::Show | VmDeed::ShowActivity => return None,
        VmDeed::ShowConsole => "console",
        VmDeed::Start => "start",
        VmDeed::Stop => "stop",
    };
    Some(Command::in_cloud("virtctl", words))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::*;

    fn start(provider: &'static str, account: &str, source: CredentialSource, id: &str) -> String {
        let location = Location {
            provider: Provider(provider),
            account: account.to_owned(),
            region: String::new(),
        };
        let scope = Scope {
            location,
            credential: Credential {
                namespace: String::new(),
                source,
            },
        };
        CloudVm {
            scope: Some(&scope),
            id: Some(id),
        }
        .advice(VmDeed::Start, "Start it")
        .to_string()
    }

    #[test]
    fn ids_are_quoted_and_a_tenants_server_is_left_out() {
        let own = || CredentialSource::Own;
        assert_eq!(
            start("vsphere", "vc.example", own(), "1; reboot"),
            "Start it: govc vm.power -on -vm.uuid '1; reboot' -u vc.example"
        );
        let tenants = CredentialSource::OfCluster(ClusterIdentity {
            cluster: String::new(),
            name: String::new(),
            is_shared: false,
        });
        assert_eq!(
            start("vsphere", "vc.example", tenants, "1"),
            "Start it: govc vm.power -on -vm.uuid 1"
        );
        assert_eq!(
            start("kubevirt", "vms", own(), "w"),
            "Start it: virtctl start w --namespace vms"
        );
        assert_eq!(
            start("nutanix", "", own(), "7"),
            "Start it. The VM's id is 7."
        );
    }
}

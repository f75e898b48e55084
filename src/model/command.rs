//! A command line that is safe to paste, and that knows which cluster it is for.

use std::fmt;

use super::meta::{AUDITOR, NamespacedName};
use super::text::shell_word;

/// How the user reached the cluster, for a suggested command to reach the same one.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub config: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Client {
    #[default]
    Oc,
    Kubectl,
}

/// Who will run a command, and about which cluster.
pub struct Audience<'a> {
    pub invocation: &'a Invocation,
    pub client: Client,
    /// The Nodes are this workload cluster's, and not behind the API server that has the Machines.
    pub workload: Option<&'a NamespacedName>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Aim {
    Auditor,
    /// The API server that has the Machines.
    Machines,
    /// The one that has the Nodes, and their pods, volumes and certificate requests.
    Nodes,
    /// A cloud, through this program of its own.
    Cloud(&'static str),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    aim: Aim,
    client: Client,
    arguments: Vec<String>,
    /// The flags that lead to its cluster.
    address: Vec<String>,
    /// A file that only its owner may read.
    secret_output: Option<String>,
}

impl Command {
    fn new(aim: Aim) -> Self {
        Self {
            aim,
            client: Client::default(),
            arguments: Vec::new(),
            address: Vec::new(),
            secret_output: None,
        }
    }

    pub fn auditor(words: &'static str) -> Self {
        Self::new(Aim::Auditor).words(words)
    }

    pub fn beside_machines(words: &'static str) -> Self {
        Self::new(Aim::Machines).words(words)
    }

    pub fn beside_machines_in(namespace: &str, words: &'static str) -> Self {
        Self::beside_machines("-n").value(namespace).words(words)
    }

    pub fn beside_nodes(words: &'static str) -> Self {
        Self::new(Aim::Nodes).words(words)
    }

    pub fn beside_nodes_in(namespace: &str, words: &'static str) -> Self {
        Self::beside_nodes("-n").value(namespace).words(words)
    }

    pub fn in_cloud(program: &'static str, words: &'static str) -> Self {
        Self::new(Aim::Cloud(program)).words(words)
    }

    /// It writes the file that the commands about a workload cluster's Nodes name.
    pub fn to_save_kubeconfig(cluster: &NamespacedName) -> Self {
        let get = Self::beside_machines_in(&cluster.namespace, "get secret")
            .value(&format!("{}-kubeconfig", cluster.name))
            .words("-o")
            .value("go-template={{.data.value|base64decode}}");
        Self {
            secret_output: Some(kubeconfig_of(cluster)),
            ..get
        }
    }

    /// The auditor's own words, which need no quoting.
    pub fn words(mut self, words: &'static str) -> Self {
        self.arguments
            .extend(words.split_whitespace().map(str::to_owned));
        self
    }

    /// Text from a cluster, which stays one argument whatever it holds.
    pub fn value(mut self, text: &str) -> Self {
        self.arguments.push(shell_word(text));
        self
    }

    pub fn is_beside_nodes(&self) -> bool {
        self.aim == Aim::Nodes
    }

    pub fn does_the_same_as(&self, other: &Self) -> bool {
        self.aim == other.aim && self.arguments == other.arguments
    }

    pub fn address(&mut self, audience: &Audience<'_>) {
        let Invocation {
            kubeconfig,
            context,
            config,
        } = audience.invocation.clone();
        let flags = match (self.aim, audience.workload) {
            (Aim::Nodes, Some(cluster)) => vec![("--kubeconfig", Some(kubeconfig_of(cluster)))],
            (Aim::Nodes | Aim::Machines, _) => {
                vec![("--kubeconfig", kubeconfig), ("--context", context)]
            }
            (Aim::Cloud(_), _) => Vec::new(),
            (Aim::Auditor, _) => vec![
                ("--kubeconfig", kubeconfig),
                ("--context", context),
                ("--config", config),
            ],
        };
        self.client = audience.client;
        self.address = flags
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("{flag} {}", shell_word(&value?))))
            .collect();
    }
}

/// In the working directory, whatever the names hold.
fn kubeconfig_of(cluster: &NamespacedName) -> String {
    format!("{}.{}.kubeconfig", cluster.namespace, cluster.name).replace('/', "_")
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.arguments.as_slice();
        let (program, arguments) = match (self.aim, self.client, all) {
            (Aim::Auditor, ..) => (AUDITOR, all),
            (Aim::Cloud(program), ..) => (program, all),
            (_, Client::Oc, _) => ("oc", all),
            (_, Client::Kubectl, [group, rest @ ..]) if group == "adm" => ("kubectl", rest),
            (_, Client::Kubectl, _) => ("kubectl", all),
        };
        let line = [arguments, &self.address].concat().join(" ");
        match &self.secret_output {
            Some(file) => write!(out, "(umask 077; {program} {line} > {})", shell_word(file)),
            None => write!(out, "{program} {line}"),
        }
    }
}

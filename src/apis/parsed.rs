//! One object, reduced to what the checks read.

use crate::apis::cluster_api::{Agent, Cluster, Link};
use crate::apis::openshift::ProviderFields;
use crate::model::{
    Controller, Event, HealthCheck, Infrastructure, IpClaim, LocalVolume, Machine, MachineSet,
    MetalHost, Node, Owner, Pdb, PendingCsr, Pod, VolumeAttachment,
};

#[derive(Debug, Clone)]
pub enum Parsed {
    /// With its provider fields, if its cloud is not known until Infrastructure has been read.
    Machine(Box<Machine>, Option<Box<ProviderFields>>),
    Node(Box<Node>),
    Pod(Box<Pod>),
    Pdb(Box<Pdb>),
    Event(Box<Event>),
    Attachment(VolumeAttachment),
    LocalVolume(LocalVolume),
    PendingCsr(PendingCsr),
    /// A request like those, which has been approved since.
    ApprovedCsr(PendingCsr),
    HealthCheck(Box<HealthCheck>),
    IpClaim(Box<IpClaim>),
    Controller(Box<Controller>),
    Infrastructure(Box<Infrastructure>),
    Namespace {
        name: String,
        hold: Option<String>,
        is_ending: bool,
    },
    Upgrade(String),
    Cluster(Cluster, Option<Box<Owner>>),
    Owner(Box<Owner>),
    Provider(Box<Controller>),
    Link(Box<Link>),
    Agent(Box<Agent>),
    MetalHost(Box<MetalHost>),
    MachineSet(Box<MachineSet>),
}

//! Neutron's ports and trunks.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::common::{Link, Marks};
use crate::clouds::cloud::sort_marks;
use crate::clouds::fields::time_in;
use crate::model::{Resource, ResourceKind};

const PROVIDER_TAG: &str = "cluster-api-provider-openstack";

/// A page of either kind.
#[derive(Deserialize)]
pub struct Listing {
    #[serde(rename = "ports", alias = "trunks")]
    pub items: Vec<Item>,
    #[serde(default, rename = "ports_links", alias = "trunks_links")]
    pub links: Vec<Link>,
}

#[derive(Deserialize)]
pub struct Item {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    created_at: Option<String>,
    status: Option<String>,
    device_id: Option<String>,
    device_owner: Option<String>,
    #[serde(default)]
    fixed_ips: Vec<Address>,
    #[serde(default)]
    allowed_address_pairs: Vec<Address>,
    /// A trunk's parent port.
    port_id: Option<String>,
    #[serde(default)]
    sub_ports: Vec<SubPort>,
}

#[derive(Deserialize)]
struct SubPort {
    port_id: String,
}

#[derive(Deserialize)]
struct Address {
    ip_address: Option<String>,
}

fn addresses(list: &[Address]) -> impl Iterator<Item = &str> {
    list.iter().filter_map(|fixed| fixed.ip_address.as_deref())
}

pub fn resources(ports: &[Item], trunks: &[Item], marks: &Marks) -> Vec<Resource> {
    // A keepalived VIP is bound to nothing, and in use wherever a port may answer for its address.
    let shared: HashSet<&str> = ports
        .iter()
        .flat_map(|port| addresses(&port.allowed_address_pairs))
        .collect();
    let user_of = |port: &Item| match (port.device_id.as_deref(), port.device_owner.as_deref()) {
        (None, _) => Some("unknown".to_owned()),
        (Some(""), None | Some("")) => None,
        (Some(""), Some(user)) | (Some(user), _) => Some(user.to_ascii_lowercase()),
    };
    let users: HashMap<&str, Option<String>> = ports
        .iter()
        .map(|port| (port.id.as_str(), user_of(port)))
        .collect();
    let via = |port: Option<&str>| {
        port.and_then(|id| users.get(id).cloned())
            .unwrap_or(Some("unknown".to_owned()))
    };
    let trunks_by_subport: HashMap<&str, &Item> = trunks
        .iter()
        .flat_map(|trunk| {
            trunk
                .sub_ports
                .iter()
                .map(move |sub_port| (sub_port.port_id.as_str(), trunk))
        })
        .collect();
    let port = |port: &Item| match trunks_by_subport.get(port.id.as_str()) {
        // A subport serves whatever its trunk does.
        Some(trunk) => Resource {
            part_of: Some(trunk.id.clone()),
            named_for: None,
            ..port.resource(ResourceKind::Port, via(trunk.port_id.as_deref()), marks)
        },
        None => port.resource(ResourceKind::Port, via(Some(&port.id)), marks),
    };
    let trunk =
        |item: &Item| item.resource(ResourceKind::Trunk, via(item.port_id.as_deref()), marks);
    let vips: HashSet<&str> = ports
        .iter()
        .filter(|port| port.device_id.as_deref() == Some(""))
        .filter(|port| addresses(&port.fixed_ips).any(|address| shared.contains(address)))
        .map(|port| port.id.as_str())
        .collect();
    let noting_vip = |item: &Item, resource: Resource| Resource {
        is_vip: vips.contains(item.port_id.as_deref().unwrap_or(&item.id)),
        ..resource
    };
    let of_ports = ports.iter().map(|item| noting_vip(item, port(item)));
    of_ports
        .chain(trunks.iter().map(|item| noting_vip(item, trunk(item))))
        .collect()
}

impl Item {
    fn resource(&self, kind: ResourceKind, attached_to: Option<String>, marks: &Marks) -> Resource {
        let name = self.name.clone().unwrap_or_default();
        let (marked, other_cluster) = sort_marks(&marks.cluster, marks.in_tags(&self.tags));
        let by_provider = self
            .tags
            .iter()
            .chain(&self.description)
            .any(|text| text.contains(PROVIDER_TAG));
        let is_reserved = name.split('-').any(|word| matches!(word, "vip" | "port"));
        let named_for = name
            .rsplit_once('-')
            .filter(|(_, suffix)| by_provider || (!is_reserved && suffix.parse::<u8>().is_ok()));
        let is_of_a_server = self
            .device_owner
            .as_deref()
            .is_some_and(|owner| owner.starts_with("compute:"));
        Resource {
            kind,
            id: self.id.clone(),
            named_for: named_for.map(|(machine, _)| machine.to_owned()),
            owned: marked
                || (!marks.cluster.is_empty() && name.starts_with(&format!("{}-", marks.cluster))),
            other_cluster,
            attached_to,
            part_of: None,
            is_up: is_of_a_server && self.status.as_deref() == Some("ACTIVE"),
            is_vip: false,
            addresses: addresses(&self.fixed_ips).map(str::to_owned).collect(),
            created: time_in(self.created_at.as_deref()),
            name,
        }
    }
}

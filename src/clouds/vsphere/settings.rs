//! Which vCenter a scope means, where it is, and how to log in to it.

use std::collections::BTreeMap;

use reqwest::Url;
use secrecy::SecretString;
use serde_json::Value;

use crate::clouds::access::{Access, parse_url};
use crate::clouds::ini;
use crate::model::{CloudError, text};

pub struct VCenter {
    pub url: Url,
    pub username: String,
    pub password: SecretString,
    pub insecure: bool,
}

impl VCenter {
    pub fn of(access: &Access) -> Result<Self, CloudError> {
        let server = server(access)?;
        // A Machine can name any server, but only one that the credentials name too has a password to send.
        let username = access.required(&format!("{server}.username"))?.to_owned();
        let password = access.required(&format!("{server}.password"))?.into();
        let config = ["cloud.conf", "config"]
            .iter()
            .find_map(|key| access.cloud_config.get(*key));
        let connection = config
            .map(|text| connection(text, server))
            .unwrap_or_default();
        let mut url = match access.endpoint(server)? {
            Some(url) => url,
            None => {
                let port = connection
                    .port
                    .map(|port| format!(":{port}"))
                    .unwrap_or_default();
                parse_url(&format!("https://{server}{port}"), "vCenter")?
            }
        };
        url.set_path("");
        Ok(Self {
            url,
            username,
            password,
            insecure: connection.insecure,
        })
    }
}

fn server(access: &Access) -> Result<&str, CloudError> {
    let known: Vec<&str> = access
        .credentials
        .keys()
        .filter_map(|key| key.strip_suffix(".username"))
        .collect();
    match (access.scope.location.account.as_str(), known.as_slice()) {
        ("", [only]) => Ok(only),
        ("", []) => Err(CloudError::credentials(
            "the credentials have no key SERVER.username",
        )),
        ("", several) => Err(CloudError::credentials(format!(
            "nothing says which vCenter to read, of {}; set clouds.vsphere.credentialsDir and account in the config",
            text::list(several)
        ))),
        (named, _) => Ok(named),
    }
}

#[derive(Debug, Default, PartialEq)]
struct Connection {
    port: Option<u16>,
    insecure: bool,
}

/// Settings by lower-case name, without hyphens, so that both formats spell them alike.
type Section = BTreeMap<String, String>;

/// What the cloud provider's config says of a server. Its own section comes before the global one.
fn connection(config: &str, server: &str) -> Connection {
    let sections = yaml_sections(config, server).unwrap_or_else(|| ini_sections(config, server));
    let values = |key: &'static str| sections.iter().filter_map(move |section| section.get(key));
    Connection {
        port: values("port").find_map(|port| port.parse().ok().filter(|port| *port != 0)),
        insecure: values("insecureflag")
            .any(|flag| matches!(flag.to_lowercase().as_str(), "1" | "true" | "yes" | "on")),
    }
}

fn setting(key: &str, value: &str) -> (String, String) {
    (
        key.trim().to_lowercase().replace('-', ""),
        value.trim().trim_matches('"').to_owned(),
    )
}

fn yaml_sections(config: &str, server: &str) -> Option<[Section; 2]> {
    let file: Value = serde_saphyr::from_str(config).ok()?;
    let mut vcenters = file.get("vcenter")?.as_object()?.iter();
    let own = vcenters.find(|(name, vcenter)| {
        vcenter
            .get("server")
            .and_then(Value::as_str)
            .unwrap_or(name)
            == server
    });
    Some(
        [own.map(|(_, vcenter)| vcenter), file.get("global")].map(|section| {
            let fields = section.and_then(Value::as_object).into_iter().flatten();
            fields
                .map(|(key, value)| setting(key, &value.to_string()))
                .collect()
        }),
    )
}

fn ini_sections(config: &str, server: &str) -> [Section; 2] {
    let (mut global, mut vcenters) = (Section::new(), BTreeMap::<&str, Section>::new());
    for ini::Setting {
        section,
        key,
        value,
    } in ini::settings(config)
    {
        let (heading, name) = section
            .split_once(char::is_whitespace)
            .unwrap_or((section, ""));
        match heading.to_lowercase().as_str() {
            "global" => global.extend([setting(&key, value)]),
            "virtualcenter" => vcenters
                .entry(name.trim().trim_matches('"'))
                .or_default()
                .extend([setting(&key, value)]),
            _ => {}
        }
    }
    let own = vcenters
        .into_iter()
        .find(|(name, vcenter)| vcenter.get("server").map_or(*name, String::as_str) == server);
    [own.map(|(_, section)| section).unwrap_or_default(), global]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_formats_give_each_server_its_own_port_and_trust() {
        let ini = "[Global]\nport = 444 ; all\n[VirtualCenter \"a\"]\nport = \"8443\"\n\
                   [VirtualCenter \"tenant\"]\nserver = b\ninsecure-flag = \"1\"\n[Workspace]\nport = 1";
        let yaml = "global: {port: 444, insecureFlag: false}\n\
                    vcenter:\n  a: {port: 8443}\n  tenant: {server: b, port: 0, insecureFlag: true}";
        for config in [ini, yaml] {
            assert_eq!(
                connection(config, "a"),
                Connection {
                    port: Some(8443),
                    insecure: false
                }
            );
            assert_eq!(
                connection(config, "b"),
                Connection {
                    port: Some(444),
                    insecure: true
                }
            );
            assert_eq!(
                connection(config, "c"),
                Connection {
                    port: Some(444),
                    insecure: false
                }
            );
        }
        assert_eq!(
            connection("[Global]\n# insecure-flag = 1\n{", "a"),
            Connection::default()
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn only_an_insecure_flag_switches_verification_off(
            config in r#"(\[Global\]|\[VirtualCenter "a"\]|vcenter:|global:|a:|port|server|true|[0-9]{1,6}|[\]\[{}"=:;#&*é \n])*"#
        ) {
            let found = connection(&config, "a");
            proptest::prop_assert!(!found.insecure && found.port != Some(0));
        }
    }
}

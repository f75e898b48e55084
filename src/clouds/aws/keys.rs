//! From the credentials to signing keys: given outright, or traded at STS for a web identity token.

use super::signing::Service;
use crate::clouds::access::{Access, Role};
use crate::clouds::http::{Http, Reply, Resend};
use std::collections::BTreeMap;
use std::time::Duration;

use aws_credential_types::Credentials;
use reqwest::Url;

use super::{endpoint, replies};
use crate::clouds::session::Login;
use crate::clouds::token_file::TokenFile;
use crate::clouds::{ini, xml};
use crate::model::{CloudError, CloudErrorKind};

const ASSUME_ROLE: &str = "AssumeRoleWithWebIdentity";
/// Every role allows a session this long.
const SESSION: Duration = Duration::from_secs(3600);
const SHORTEST_SESSION: Duration = Duration::from_secs(900);
/// These would run a program, ask a metadata service, or act as someone else than the profile means.
const UNSUPPORTED: [&str; 5] = [
    "credential_process",
    "credential_source",
    "source_profile",
    "sso_session",
    "sso_start_url",
];

pub enum KeySource {
    Keys(Credentials),
    WebIdentity {
        role: String,
        token: TokenFile,
        sts: Url,
    },
    Roles {
        first: Box<KeySource>,
        roles: Vec<Role>,
        sts: Service,
    },
}

type Profile<'a> = BTreeMap<String, &'a str>;

/// The profile named `default`, or else the only one.
fn profile(text: &str) -> Option<Profile<'_>> {
    let mut profiles = BTreeMap::<&str, Profile<'_>>::new();
    for ini::Setting {
        section,
        key,
        value,
    } in ini::settings(text)
    {
        let name = if section.is_empty() {
            "default"
        } else {
            section.trim_start_matches("profile ").trim()
        };
        profiles
            .entry(name)
            .or_default()
            .extend((!value.is_empty()).then_some((key, value)));
    }
    let is_alone = profiles.len() == 1;
    profiles
        .into_iter()
        .find(|(name, _)| is_alone || *name == "default")
        .map(|(_, profile)| profile)
}

fn keys(id: &str, secret: &str, session_token: Option<&str>) -> Credentials {
    Credentials::new(
        id.trim(),
        secret.trim(),
        session_token.map(|token| token.trim().to_owned()),
        None,
        "machine-auditor",
    )
}

impl KeySource {
    pub fn read(access: &Access) -> Result<Self, CloudError> {
        let first = Self::of_credentials(access)?;
        let Some(tenant) = &access.tenant else {
            return Ok(first);
        };
        if !access.are_own && matches!(first, Self::WebIdentity { .. }) {
            return Err(CloudError::credentials(
                "the credentials name a token file, and the auditor's token is not lent to a namespace; give it credentials of its own",
            ));
        }
        if tenant.roles.is_empty() {
            return Ok(first);
        }
        Ok(Self::Roles {
            first: Box::new(first),
            roles: tenant.roles.clone(),
            sts: endpoint::service(access, "sts")?,
        })
    }

    fn of_credentials(access: &Access) -> Result<Self, CloudError> {
        let Some(ini) = access.optional("credentials") else {
            let (id, secret) = (
                access.required("aws_access_key_id")?,
                access.required("aws_secret_access_key")?,
            );
            return Ok(Self::Keys(keys(
                id,
                secret,
                access.optional("aws_session_token"),
            )));
        };
        let profile = profile(ini).ok_or_else(|| {
            CloudError::credentials("the key credentials has no [default] profile")
        })?;
        let get = |key: &str| profile.get(key).copied();
        let need = |key: &str| {
            get(key).ok_or_else(|| CloudError::credentials(format!("the AWS profile has no {key}")))
        };
        if let Some(key) = UNSUPPORTED.into_iter().find(|key| get(key).is_some()) {
            return Err(CloudError::credentials(format!(
                "the AWS profile has {key}, which is never used; give keys, or role_arn and web_identity_token_file"
            )));
        }
        Ok(match get("role_arn") {
            Some(role) => Self::WebIdentity {
                role: role.to_owned(),
                token: TokenFile::named(need("web_identity_token_file")?, access.are_own)?,
                sts: endpoint::of(access, "sts")?,
            },
            None => Self::Keys(keys(
                need("aws_access_key_id")?,
                need("aws_secret_access_key")?,
                get("aws_session_token"),
            )),
        })
    }

    pub async fn log_in(&self, http: &Http) -> Login<Credentials> {
        let (keys, lifetime) = match self {
            Self::Keys(keys) => (keys.clone(), None),
            Self::WebIdentity { role, token, sts } => (
                assume(http, sts, role, &token.read(http)?)
                    .await
                    .map_err(|error| token.explain(error))?,
                Some(SESSION),
            ),
            Self::Roles { first, roles, sts } => {
                let (mut keys, _) = Box::pin(first.log_in(http)).await?;
                for role in roles {
                    keys = assume_next(http, sts, &keys, role).await?;
                }
                (keys, Some(SHORTEST_SESSION))
            }
        };
        http.conceal(keys.secret_access_key());
        http.conceal(keys.session_token().unwrap_or_default());
        Ok((keys, lifetime))
    }
}

async fn assume(
    http: &Http,
    sts: &Url,
    role: &str,
    token: &str,
) -> Result<Credentials, CloudError> {
    let form = [
        ("Action", ASSUME_ROLE),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", "machine-auditor"),
        ("DurationSeconds", &SESSION.as_secs().to_string()),
        ("WebIdentityToken", token),
    ];
    issued_keys(&http.post_form(sts, &form).await?, ASSUME_ROLE)
}

async fn assume_next(
    http: &Http,
    sts: &Service,
    keys: &Credentials,
    role: &Role,
) -> Result<Credentials, CloudError> {
    http.conceal(keys.secret_access_key());
    http.conceal(keys.session_token().unwrap_or_default());
    let seconds = SHORTEST_SESSION.as_secs().to_string();
    let mut form = vec![
        ("Action", "AssumeRole"),
        ("Version", "2011-06-15"),
        ("RoleArn", &role.arn),
        ("DurationSeconds", &seconds),
    ];
    form.extend(
        role.parameters
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str())),
    );
    let reply = http
        .send(sts.request(http, keys, &form)?, Resend::OnFailure)
        .await?;
    issued_keys(&reply, "AssumeRole")
}

fn issued_keys(reply: &Reply, action: &'static str) -> Result<Credentials, CloudError> {
    // STS could not fetch the cluster's signing keys, which says nothing against the token.
    if replies::has_code(reply, &["IDPCommunicationError"]) {
        return Err(replies::error(reply, CloudErrorKind::Unreachable));
    }
    if matches!(reply.status.as_u16(), 400 | 401 | 403) {
        return Err(replies::error(reply, CloudErrorKind::LoginRejected));
    }
    replies::result(reply, action, |root| {
        let issued = root
            .descendants()
            .find(|node| node.tag_name().name() == "Credentials")?;
        let field = |name| xml::owned_text(issued, &[name]);
        Some(keys(
            &field("AccessKeyId")?,
            &field("SecretAccessKey")?,
            Some(&field("SessionToken")?),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_or_only_profile_is_read() {
        let key = |ini| profile(ini).map(|profile| profile.get("key").copied());
        assert_eq!(
            key("[other]\nkey = a\n[default]\r\n# key = b\r\nKEY=c/d= ; note\r\n"),
            Some(Some("c/d="))
        );
        assert_eq!(key("[profile only]\nkey = a"), Some(Some("a")));
        assert_eq!(key("[default]\nkey =\n[other]\nkey = a"), Some(None));
        assert_eq!(key("[one]\nkey = a\n[two]\nkey = b"), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::model::seeded())]
        #[test]
        fn no_profile_has_an_empty_setting(ini in r#"(\[default\]|\[profile a\]|role_arn|[\]\["=;#aé \r\n])*"#) {
            proptest::prop_assert!(profile(&ini).unwrap_or_default().values().all(|value| !value.is_empty()));
        }
    }
}

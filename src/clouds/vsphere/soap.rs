//! The SOAP API: its login, its envelopes and its faults.

use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use roxmltree::Node;
use secrecy::{ExposeSecret, SecretString};

use super::settings::VCenter;
use crate::clouds::http::{Http, Reply, Resend, join};
use crate::clouds::session::{Login, Session};
use crate::clouds::xml::{self, at, escape, text_at};
use crate::model::{CloudError, CloudErrorKind};

const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
const OLDEST_VERSION: &str = "6.5";
/// The first with `config.createDate`. Asking an older vCenter for it fails the whole request.
const DATED_VERSION: &str = "6.7";

pub struct Soap {
    pub http: Http,
    pub vcenter: VCenter,
    session: Session<Ticket>,
}

/// A login, and the managed objects that requests are addressed to.
pub struct Ticket {
    cookie: SecretString,
    version: &'static str,
    manager: String,
    pub collector: String,
    pub search_index: String,
    pub authorization: String,
    pub events: String,
    /// What vCenter calls this login. It is not the cookie.
    pub key: String,
    /// Every VM. It ends with the login.
    pub view: String,
}

impl Ticket {
    pub fn has_creation_dates(&self) -> bool {
        self.version == DATED_VERSION
    }
}

/// A managed object reference, as the element `tag`.
pub fn reference(tag: &str, kind: &str, id: &str) -> String {
    format!(r#"<{tag} type="{kind}">{}</{tag}>"#, escape(id))
}

pub fn type_of<'a>(node: Node<'a, '_>) -> &'a str {
    node.attribute((XSI, "type"))
        .and_then(|name| name.rsplit(':').next())
        .unwrap_or_default()
}

/// The reply to one method.
pub struct Outcome {
    pub reply: Reply,
    method: &'static str,
    /// The type of its fault, and vCenter's words for it.
    fault: Option<(String, String)>,
}

impl Outcome {
    fn new(reply: Reply, method: &'static str) -> Self {
        let fault = xml::parse(&reply).ok().and_then(|document| {
            let body = at(document.root_element(), &["Body"])?;
            if let Some(fault) = at(body, &["Fault"]) {
                let detail = at(fault, &["detail"]).and_then(|detail| detail.first_element_child());
                // The view of every VM ends with the login that made it.
                let has_lost_view = detail
                    .and_then(|element| at(element, &["obj"])?.attribute("type"))
                    == Some("ContainerView");
                let kind = detail.map(|element| match type_of(element) {
                    _ if has_lost_view => "NotAuthenticated",
                    "" => element.tag_name().name().trim_end_matches("Fault"),
                    kind => kind,
                });
                return Some(
                    [kind, text_at(fault, &["faultstring"])]
                        .map(|text| text.unwrap_or("").to_owned())
                        .into(),
                );
            }
            // A lapsed login can answer 200, with this in place of each property.
            let mut hidden = body
                .descendants()
                .filter(|element| element.tag_name().name() == "missingSet");
            let has_lapsed = hidden.any(|it| {
                at(it, &["fault", "fault"])
                    .is_some_and(|cause| type_of(cause) == "NotAuthenticated")
            });
            has_lapsed.then(|| {
                (
                    "NotAuthenticated".to_owned(),
                    "the login has lapsed".to_owned(),
                )
            })
        });
        Self {
            reply,
            method,
            fault,
        }
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|(kind, _)| kind.as_str())
    }

    /// Gives `read` the method's own response element; anything else is error.
    pub fn read<T>(&self, read: impl FnOnce(Node<'_, '_>) -> Option<T>) -> Result<T, CloudError> {
        if let Some((fault, words)) = &self.fault {
            let kind = match fault.as_str() {
                "InvalidLogin" | "PasswordExpired" => CloudErrorKind::LoginRejected,
                "NoPermission" | "NotAuthenticated" => CloudErrorKind::Credentials,
                _ => CloudErrorKind::Incomplete,
            };
            return Err(CloudError {
                kind,
                ..self
                    .reply
                    .nonsense(&format!("{} gave fault {fault}: {words}", self.method))
            });
        }
        let document = xml::parse(&self.reply)?;
        let response =
            at(document.root_element(), &["Body"]).and_then(|body| body.first_element_child());
        let is_its_own = |element: &Node<'_, '_>| {
            element.tag_name().name().strip_suffix("Response") == Some(self.method)
        };
        let response =
            response.filter(|element| self.reply.status.is_success() && is_its_own(element));
        response
            .and_then(read)
            .ok_or_else(|| xml::unexpected(&self.reply))
    }

    pub fn returned(&self) -> Result<String, CloudError> {
        self.read(|response| text_at(response, &["returnval"]).map(str::to_owned))
    }
}

impl Soap {
    pub fn new(http: Http, vcenter: VCenter) -> Self {
        Self {
            http,
            vcenter,
            session: Session::default(),
        }
    }

    /// Calls a method, and once more after a new login if vCenter did not know the old one.
    pub async fn call(
        &self,
        method: &'static str,
        resend: Resend<'_>,
        arguments: impl Fn(&Ticket) -> String,
    ) -> Result<Outcome, CloudError> {
        let ticket = self.session.get(|| self.log_in()).await?;
        let outcome = self
            .post(Some(&ticket), method, &arguments(&ticket), resend)
            .await?;
        if outcome.fault() != Some("NotAuthenticated") {
            return Ok(outcome);
        }
        self.session.forget(&ticket).await;
        let ticket = self.session.get(|| self.log_in()).await?;
        self.post(Some(&ticket), method, &arguments(&ticket), resend)
            .await
    }

    async fn post(
        &self,
        ticket: Option<&Ticket>,
        method: &'static str,
        arguments: &str,
        resend: Resend<'_>,
    ) -> Result<Outcome, CloudError> {
        let envelope = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?><soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="{XSI}"><soap:Body><{method} xmlns="urn:vim25">{arguments}</{method}></soap:Body></soap:Envelope>"#
        );
        let mut request = self
            .http
            .request(Method::POST, join(&self.vcenter.url, &["sdk"])?)
            .header(CONTENT_TYPE, "text/xml; charset=utf-8")
            .header(
                "SOAPAction",
                format!(
                    "urn:vim25/{}",
                    ticket.map_or(OLDEST_VERSION, |ticket| ticket.version)
                ),
            );
        if let Some(cookie) = ticket
            .map(|ticket| ticket.cookie.expose_secret())
            .filter(|cookie| !cookie.is_empty())
        {
            request = request.header(COOKIE, cookie);
        }
        Ok(Outcome::new(
            self.http.send(request.body(envelope), resend).await?,
            method,
        ))
    }

    async fn log_in(&self) -> Login<Ticket> {
        let service = reference("_this", "ServiceInstance", "ServiceInstance");
        let content = self
            .post(None, "RetrieveServiceContent", &service, Resend::OnFailure)
            .await?;
        let (mut ticket, views, root) = content.read(|response| {
            let field = |name| text_at(response, &["returnval", name]).map(str::to_owned);
            let version = text_at(response, &["returnval", "about", "apiVersion"])?;
            let version: Vec<u32> = version
                .split('.')
                .map_while(|part| part.parse().ok())
                .collect();
            let ticket = Ticket {
                cookie: SecretString::default(),
                version: if version < vec![6, 7] {
                    OLDEST_VERSION
                } else {
                    DATED_VERSION
                },
                manager: reference("_this", "SessionManager", &field("sessionManager")?),
                collector: reference("_this", "PropertyCollector", &field("propertyCollector")?),
                search_index: reference("_this", "SearchIndex", &field("searchIndex")?),
                authorization: reference(
                    "_this",
                    "AuthorizationManager",
                    &field("authorizationManager").unwrap_or_default(),
                ),
                events: reference(
                    "_this",
                    "EventManager",
                    &field("eventManager").unwrap_or_default(),
                ),
                key: String::new(),
                view: String::new(),
            };
            Some((ticket, field("viewManager")?, field("rootFolder")?))
        })?;

        let (username, password) = (
            escape(&self.vcenter.username),
            escape(self.vcenter.password.expose_secret()),
        );
        self.http.conceal(self.vcenter.password.expose_secret());
        self.http.conceal(&password);
        let arguments = format!(
            "{}<userName>{username}</userName><password>{password}</password>",
            ticket.manager
        );
        let login = self
            .post(Some(&ticket), "Login", &arguments, Resend::OnFailure)
            .await?;
        let key =
            login.read(|element| Some(text_at(element, &["returnval", "key"]).map(escape)))?;
        ticket.key = key.unwrap_or_default();
        let mut cookies = login
            .reply
            .headers
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|header| header.to_str().ok());
        let cookie = cookies.find_map(|cookie| {
            cookie
                .split(';')
                .next()?
                .strip_prefix("vmware_soap_session=")
        });
        let cookie =
            cookie.ok_or_else(|| login.reply.nonsense("the login set no session cookie"))?;
        self.http.conceal(cookie.trim_matches('"'));
        ticket.cookie = format!("vmware_soap_session={cookie}").into();

        let arguments = format!(
            "{}{}<type>VirtualMachine</type><recursive>true</recursive>",
            reference("_this", "ViewManager", &views),
            reference("container", "Folder", &root)
        );
        let view = self
            .post(
                Some(&ticket),
                "CreateContainerView",
                &arguments,
                Resend::OnFailure,
            )
            .await;
        match view.and_then(|outcome| outcome.returned()) {
            Ok(view) => Ok((Ticket { view, ..ticket }, None)),
            Err(error) => {
                self.end(&ticket).await;
                Err(error)
            }
        }
    }

    async fn end(&self, ticket: &Ticket) {
        let _ = self
            .post(Some(ticket), "Logout", &ticket.manager, Resend::Never)
            .await;
    }

    pub async fn log_out(&self) {
        if let Some(ticket) = self.session.take().await {
            self.end(&ticket).await;
        }
    }
}

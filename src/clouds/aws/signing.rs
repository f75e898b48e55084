//! A signed request to one of AWS's query APIs.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::{Method, RequestBuilder, Url};

use crate::clouds::http::Http;
use crate::model::CloudError;

const FORM: (&str, &str) = (
    "content-type",
    "application/x-www-form-urlencoded; charset=utf-8",
);

pub struct Service {
    pub name: &'static str,
    pub url: Url,
    pub region: String,
}

impl Service {
    pub fn request(
        &self,
        http: &Http,
        keys: &Credentials,
        form: &[(&str, &str)],
    ) -> Result<RequestBuilder, CloudError> {
        let mut encoder = self.url.clone();
        encoder.query_pairs_mut().clear().extend_pairs(form);
        let signed = self.signed(http, keys, encoder.query().unwrap_or_default());
        signed.ok_or_else(|| CloudError::credentials("the keys cannot sign a request"))
    }

    fn signed(&self, http: &Http, keys: &Credentials, body: &str) -> Option<RequestBuilder> {
        let identity = keys.clone().into();
        let signer = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.name);
        let signer = signer
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .ok()?;
        let content = SignableBody::Bytes(body.as_bytes());
        let signable =
            SignableRequest::new("POST", self.url.as_str(), [FORM].into_iter(), content).ok()?;
        let (signature, _) = sign(signable, &signer.into()).ok()?.into_parts();
        let request = http
            .request(Method::POST, self.url.clone())
            .body(body.to_owned());
        Some(
            signature
                .headers()
                .chain([FORM])
                .fold(request, |request, (name, value)| {
                    request.header(name, value)
                }),
        )
    }
}

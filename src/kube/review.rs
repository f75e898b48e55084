//! Asks the API server about somebody else's token. Neither review is stored.

use http::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::paths;
use crate::model::WriteError;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Review {
    Allowed,
    /// The token is nobody's.
    Unknown,
    Forbidden,
}

impl Client {
    /// The right that it asks about is the one that Kubernetes' own components want of a scraper.
    pub async fn review_scraper(&self, token: &str) -> Result<Review, WriteError> {
        let identity = self
            .review(
                "authentication.k8s.io/v1",
                "TokenReview",
                json!({"token": token}),
            )
            .await?;
        if identity.pointer("/status/authenticated") != Some(&Value::Bool(true)) {
            return Ok(Review::Unknown);
        }
        let of_user = |field: &str| identity.pointer(&format!("/status/user/{field}"));
        let question = json!({
            "user": of_user("username"),
            "uid": of_user("uid"),
            "groups": of_user("groups"),
            "extra": of_user("extra"),
            "nonResourceAttributes": {"verb": "get", "path": "/metrics"},
        });
        let access = self
            .review("authorization.k8s.io/v1", "SubjectAccessReview", question)
            .await?;
        Ok(match access.pointer("/status/allowed") {
            Some(Value::Bool(true)) => Review::Allowed,
            _ => Review::Forbidden,
        })
    }

    async fn review(
        &self,
        api_version: &str,
        kind: &str,
        spec: Value,
    ) -> Result<Value, WriteError> {
        let path = paths::collection(api_version, "", &format!("{}s", kind.to_ascii_lowercase()));
        let review = json!({"apiVersion": api_version, "kind": kind, "spec": spec});
        self.send_write(Method::POST, &path, &review).await
    }
}

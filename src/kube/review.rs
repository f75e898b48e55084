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
        let user = json!({"user": of_user("username"), "uid": of_user("uid"), "groups": of_user("groups"), "extra": of_user("extra")});
        Ok(match self.may_scrape(user).await? {
            true => Review::Allowed,
            false => Review::Forbidden,
        })
    }

    pub async fn may_account_scrape(
        &self,
        namespace: &str,
        name: &str,
    ) -> Result<bool, WriteError> {
        let groups = [
            "system:authenticated",
            "system:serviceaccounts",
            &format!("system:serviceaccounts:{namespace}"),
        ];
        self.may_scrape(
            json!({"user": format!("system:serviceaccount:{namespace}:{name}"), "groups": groups}),
        )
        .await
    }

    async fn may_scrape(&self, mut question: Value) -> Result<bool, WriteError> {
        if let Some(fields) = question.as_object_mut() {
            fields.insert(
                "nonResourceAttributes".to_owned(),
                json!({"verb": "get", "path": "/metrics"}),
            );
        }
        let access = self
            .review("authorization.k8s.io/v1", "SubjectAccessReview", question)
            .await?;
        Ok(access.pointer("/status/allowed") == Some(&Value::Bool(true)))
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

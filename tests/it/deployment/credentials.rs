//! The Cloud Credential Operator deletes a request's Secret with the request.

use serde_json::{Value, json};

use super::OPERATOR_CRDS;
use super::install::helm_install;
use super::pod::{self, items, text};
use crate::support::cluster::Cluster;

const OPERATOR: &str = "openshift-cloud-credential-operator";

#[test]
#[ignore = "needs tests/run"]
fn a_request_that_goes_never_names_the_secret_that_the_pod_needs() {
    let cluster = Cluster::openshift();
    cluster.install(&OPERATOR_CRDS);
    cluster
        .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": OPERATOR}}));
    let request = || -> Value {
        cluster
            .list("/apis/cloudcredential.openshift.io/v1/credentialsrequests")
            .remove(0)
    };
    let secret_with = |fix: bool| {
        helm_install(
            &cluster,
            "default",
            &json!({"fix": fix, "credentials": {"provider": "gcp", "request": true}}),
        );
        let (name, template) = (
            request()["spec"]["secretRef"]["name"].clone(),
            pod::daemon_template(&cluster),
        );
        assert!(items(&template["spec"]["volumes"]).any(|it| it["secret"]["secretName"] == name));
        text(&name).replace("machine-auditor-cloud-credentials", "secret")
    };
    assert_eq!(
        [false, true, true, false, true].map(secret_with),
        ["secret", "secret-fix", "secret-fix", "secret", "secret-fix"]
    );

    // A request with fixes on can hold the plain name, and then keeps it.
    cluster.patch(
        &request(),
        json!({"spec": {"secretRef": {"name": "machine-auditor-cloud-credentials"}}}),
    );
    assert_eq!(
        [true, false, false, true].map(secret_with),
        ["secret", "secret-read", "secret-read", "secret-fix"]
    );
}

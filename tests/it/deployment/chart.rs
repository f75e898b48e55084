//! What the chart renders, and the files that must keep step with it.

use serde_json::{Value, json};

use super::pod::{items, text};
use super::{read, read_yaml};
use crate::support::cluster::tool;
use crate::support::repository;
use crate::support::run::Run;

fn helm(arguments: &[&str]) -> Run {
    Run::of(
        tool("helm")
            .args(arguments)
            .env("KUBECONFIG", "/dev/null")
            .current_dir(repository("")),
    )
}

fn template(arguments: &[&str]) -> Run {
    helm(
        &[
            &[
                "template",
                "machine-auditor",
                "deploy/chart",
                "--namespace=default",
            ],
            arguments,
        ]
        .concat(),
    )
}

fn objects(arguments: &[&str]) -> Vec<Value> {
    serde_saphyr::from_multiple(&template(arguments).ok().stdout).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Option<&'a Value> {
    objects.iter().find(|it| it["kind"] == kind)
}

pub fn holds(path: &str, fresh: &str) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(repository(path), fresh).unwrap();
    }
    assert!(
        read(path) == fresh,
        "{path} is stale: UPDATE_GOLDEN=1 tests/run fresh rewrites it"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn the_rendered_files_are_fresh() {
    let heading = "# A copy of alerts/rules.yaml, since a chart reads nothing outside its folder. Edit that file.\n";
    holds(
        "deploy/chart/files/rules.yaml",
        &(heading.to_owned() + &read("alerts/rules.yaml")),
    );
    for (name, arguments) in [
        (
            "daemon",
            &["--set=dashboards.grafana=false,dashboards.console=false"][..],
        ),
        ("cronjob", &["--set=mode=cronjob"]),
        ("cronjob-alerts", &["--show-only=templates/alerts.yaml"]),
        (
            "fix-role",
            &["--set=fix=true", "--show-only=templates/fix-role.yaml"],
        ),
    ] {
        // Releases of helm differ in their blank lines.
        let rendered = template(arguments).ok().stdout;
        let is_kept = |line: &&str| {
            !line.trim().is_empty() && !line.contains("# Source: ") && !line.contains("# A copy")
        };
        let lines: String = rendered
            .lines()
            .filter(is_kept)
            .map(|line| format!("{line}\n"))
            .collect();
        let heading = "# Rendered from deploy/chart. Edit that, then run: UPDATE_GOLDEN=1 tests/run deployment::chart\n";
        holds(
            &format!("deploy/manifests/{name}.yaml"),
            &(heading.to_owned() + &lines),
        );
    }
    let rendered = objects(&[]);
    assert_eq!(
        of_kind(&rendered, "PrometheusRule").unwrap()["spec"],
        read_yaml("alerts/rules.yaml")
    );
    helm(&["lint", "--strict", "deploy/chart"]).ok();
}

#[test]
#[ignore = "needs tests/run"]
fn wrong_values_are_refused() {
    for (values, words) in [
        ("fixx=true", "fixx"),
        ("image.sha=abc", "sha"),
        ("config.maxFix=1", "maxFix"),
        ("config.ages.stuck-deletng=1m", "stuck-deletng"),
        ("config.clusterApi.fixx=true", "fixx"),
        (
            "config.clusterApi.discoverCredentials=true",
            "secretNamespaces",
        ),
        ("mode=job", "mode"),
        ("fix=no", "fix"),
        ("fix={delete-everything}", "fix"),
        ("schedule=5m", "schedule"),
        ("image.digest=latest", "digest"),
        ("workloadClusters[0].name=edge", "namespace"),
        ("pushGateway.url=http://user:password@gateway", "url"),
        (
            "pushGateway.url=http://gateway,pushGateway.secret=gateway",
            "not both",
        ),
        ("fix=true,openshift=false", "never fixed"),
        (
            "monitoring.platform=true,openshift=false",
            "need openshift=true",
        ),
        ("credentials.request=true", "need credentials.provider"),
        (
            "credentials.request=true,credentials.provider=nutanix",
            "makes no Secret",
        ),
        (
            "credentials.request=true,credentials.provider=azure",
            "root credential",
        ),
        ("cloud.enabled=false,credentials.provider=aws", "forbids"),
    ] {
        template(&["--set", values]).fails(1, &[words]);
    }
}

#[test]
#[ignore = "needs tests/run"]
fn secrets_are_only_ever_granted_by_name() {
    let granted = |arguments: &[&str]| -> Vec<Value> {
        let objects = objects(arguments);
        let rules = objects.iter().flat_map(|it| items(&it["rules"]));
        let on_secrets = rules.filter(|rule| items(&rule["resources"]).any(|it| it == "secrets"));
        on_secrets
            .map(|rule| json!([rule["verbs"], rule["resourceNames"]]))
            .collect()
    };
    assert_eq!(
        granted(&["--set=fix=true,cloud.secrets={mine}"]),
        [json!([["get"], ["mine"]])]
    );
    for none in [
        "--set-json=cloud.secrets=[]",
        "--set=cloud.enabled=false",
        "--set=credentials.provider=aws",
    ] {
        assert_eq!(granted(&[none]), [Value::Null; 0], "{none}");
    }
}

#[test]
#[ignore = "needs tests/run"]
fn values_reach_the_objects() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let values = format!(
        "--set=image.digest={digest},fix={{default,delete-node}},monitoring.platform=true,proxy.httpsProxy=http://proxy:3128,\
         proxy.noProxy=.corp,monitoring.runbookUrl=https://wiki.example/runbooks,machineNamespace=machines"
    );
    let rendered = objects(&[&values]);
    let container =
        &of_kind(&rendered, "Deployment").unwrap()["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], format!("machine-auditor@{digest}"));
    for flag in ["--fix=default,delete-node", "--namespace=machines"] {
        assert!(
            items(&container["args"]).any(|it| it == flag),
            "{container}"
        );
    }
    for (name, value) in [
        ("HTTPS_PROXY", "http://proxy:3128"),
        ("NO_PROXY", ".svc,.cluster.local,.corp"),
    ] {
        assert!(
            items(&container["env"]).any(|it| *it == json!({"name": name, "value": value})),
            "{container}"
        );
    }
    assert_eq!(
        of_kind(&rendered, "Namespace").unwrap()["metadata"]["labels"]["openshift.io/cluster-monitoring"],
        "true"
    );
    assert!(
        of_kind(&rendered, "NetworkPolicy")
            .unwrap()
            .to_string()
            .contains("\"openshift-monitoring\"")
    );
    let page = &of_kind(&rendered, "PrometheusRule").unwrap()["spec"]["groups"][0]["rules"][1];
    assert_eq!(
        page["annotations"]["runbook_url"],
        "https://wiki.example/runbooks#machinestuckdeleting"
    );

    assert!(of_kind(&objects(&["--namespace=machine-auditor"]), "Namespace").is_none());
    assert!(of_kind(&objects(&["--set=mode=cronjob"]), "PrometheusRule").is_none());
    assert!(
        of_kind(
            &objects(&["--set=mode=cronjob,pushGateway.url=http://gateway"]),
            "PrometheusRule"
        )
        .is_some()
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_credentials_request_asks_to_delete_only_with_fixes_on() {
    for (provider, deletes) in [
        ("aws", "TerminateInstances"),
        ("azure", "/delete"),
        ("gcp", "instances.delete"),
    ] {
        for fix in [false, true] {
            let rendered = objects(&[&format!(
                "--set=credentials.provider={provider},credentials.request=true,credentials.tokenAudience=openshift,fix={fix}"
            )]);
            let request = of_kind(&rendered, "CredentialsRequest")
                .unwrap()
                .to_string();
            assert_eq!(request.contains(deletes), fix, "{request}");
            assert_eq!(request.contains("machine-auditor-fix"), fix, "{request}");
        }
    }
}

#[test]
fn the_schema_has_exactly_the_keys_of_the_values() {
    fn compare(values: &Value, schema: &Value) {
        let keys = |map: &Value| {
            map.as_object()
                .unwrap()
                .keys()
                .filter(|key| *key != "global")
                .cloned()
                .collect()
        };
        let (mut set, mut known): (Vec<String>, Vec<String>) =
            (keys(values), keys(&schema["properties"]));
        set.sort();
        known.sort();
        assert_eq!(
            (set, &schema["additionalProperties"]),
            (known, &json!(false))
        );
        for (key, value) in values.as_object().unwrap() {
            if key != "resources" && value.as_object().is_some_and(|map| !map.is_empty()) {
                compare(value, &schema["properties"][key]);
            }
        }
    }
    compare(
        &read_yaml("deploy/chart/values.yaml"),
        &read_yaml("deploy/chart/values.schema.json"),
    );
}

/// The schema repeats the config file's keys and the fixes' names. The binary lists both when it refuses one.
#[test]
fn the_schema_knows_the_config_keys_and_fixes_that_the_binary_does() {
    use crate::support::run::auditor;
    let schema = &read_yaml("deploy/chart/values.schema.json")["properties"];
    let listed = |run: Run| -> Vec<String> {
        let (_, list) = run
            .stderr
            .split_once("one of")
            .unwrap_or_else(|| panic!("{run:?}"));
        let list = list
            .lines()
            .next()
            .unwrap()
            .split(" at line")
            .next()
            .unwrap();
        let mut words: Vec<String> = list
            .split(',')
            .map(|word| word.trim_matches([' ', ':', '`']).to_owned())
            .collect();
        words.sort();
        words
    };
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "nonsense: 1").unwrap();
    let mut keys: Vec<&str> = schema["config"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    keys.sort_unstable();
    assert_eq!(
        listed(Run::of(auditor(["audit", "--config"]).arg(config.path()))),
        keys
    );
    let mut fixes: Vec<&str> = items(&schema["fix"]["items"]["enum"])
        .map(text)
        .filter(|it| *it != "default")
        .collect();
    fixes.sort_unstable();
    assert_eq!(
        listed(Run::of(&mut auditor(["audit", "--fix=nonsense"]))),
        fixes
    );
}

#[test]
fn the_chart_and_the_image_keep_step_with_the_crate() {
    let chart = read_yaml("deploy/chart/Chart.yaml");
    assert_eq!(
        [&chart["version"], &chart["appVersion"]],
        [env!("CARGO_PKG_VERSION"); 2]
    );

    let (recipe, ignored) = (read("Containerfile"), read(".dockerignore"));
    assert!(recipe.contains(&format!("BUILDER=rust:{}-", env!("CARGO_PKG_RUST_VERSION"))));
    let user = recipe
        .lines()
        .find_map(|line| line.strip_prefix("USER ")?.split(':').next())
        .unwrap();
    assert_ne!(user.parse::<u32>().unwrap(), 0);
    for line in recipe
        .lines()
        .filter_map(|line| line.strip_prefix("COPY "))
        .filter(|line| !line.starts_with("--from"))
    {
        for source in line.split(' ').rev().skip(1) {
            assert!(
                repository(source).exists() && ignored.lines().any(|it| it == format!("!{source}")),
                "{source}"
            );
        }
    }
}

//! A kubeconfig with many clusters: which to read, and a client for each.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use kube::config::{Context, ExecInteractiveMode, Kubeconfig};

use super::client::Client;
use super::connect::{choose, explain, open, read};
use crate::model::{Failure, text};

#[derive(Clone)]
pub struct Contexts(Arc<Kubeconfig>);

/// One cluster of a kubeconfig.
#[derive(Debug, PartialEq)]
pub struct Route {
    /// What to call it until it has given its own name.
    pub cluster: String,
    /// The contexts that lead to it, in the order to try them.
    pub contexts: Vec<String>,
}

/// Contexts that agree in all of this lead to one cluster.
#[derive(PartialEq)]
struct Destination<'a> {
    server: &'a String,
    server_name: Option<&'a String>,
    proxy: Option<&'a String>,
    /// Behind a gateway such as Teleport, many clusters have one address, and the login program chooses among them.
    user_with_program: Option<&'a String>,
}

impl Contexts {
    pub fn read(path: Option<&Path>) -> Result<Self, Failure> {
        let mut kubeconfig = read(path).map_err(|error| {
            Failure::Input(format!("cannot use the kubeconfig: {}", explain(&error)))
        })?;
        // Several programs that ask for a password at once would fight over the terminal.
        let users = kubeconfig.auth_infos.iter_mut();
        for program in users.filter_map(|user| user.auth_info.as_mut()?.exec.as_mut()) {
            program.interactive_mode = Some(ExecInteractiveMode::Never);
        }
        Ok(Self(Arc::new(kubeconfig)))
    }

    /// Each cluster once. `oc login` and `oc project` leave a context for every user and namespace, so a cluster has
    /// one for each of its users, with the current context first.
    pub fn all(&self) -> Result<Vec<Route>, Failure> {
        let mut contexts: Vec<_> = self.0.contexts.iter().collect();
        contexts.sort_by_key(|named| Some(&named.name) != self.0.current_context.as_ref());
        let mut routes: Vec<(Destination<'_>, Route)> = Vec::new();
        let mut logins = BTreeSet::new();
        for named in contexts {
            let Some(context) = &named.context else {
                continue;
            };
            if !logins.insert((&context.cluster, &context.user)) {
                continue;
            }
            let destination = self.destination(context);
            match routes.iter_mut().find(|(known, _)| *known == destination) {
                Some((_, route)) => route.contexts.push(named.name.clone()),
                None => routes.push((destination, self.route(&named.name, context))),
            }
        }
        if routes.is_empty() {
            return Err(Failure::Input(
                "the kubeconfig has no context; log in with oc, or pass --kubeconfig".to_owned(),
            ));
        }
        Ok(routes.into_iter().map(|(_, route)| route).collect())
    }

    fn destination<'a>(&'a self, context: &'a Context) -> Destination<'a> {
        let mut clusters = self.0.clusters.iter();
        let named = clusters.find(|named| named.name == context.cluster);
        let cluster = named.and_then(|named| named.cluster.as_ref());
        let server = cluster.and_then(|cluster| cluster.server.as_ref());
        Destination {
            server: server.unwrap_or(&context.cluster),
            server_name: cluster.and_then(|cluster| cluster.tls_server_name.as_ref()),
            proxy: cluster.and_then(|cluster| cluster.proxy_url.as_ref()),
            user_with_program: self.user_with_program(context),
        }
    }

    fn user_with_program(&self, context: &Context) -> Option<&String> {
        let mut users = self.0.auth_infos.iter();
        let user = users.find(|user| Some(&user.name) == context.user.as_ref())?;
        user.auth_info.as_ref()?.exec.as_ref().map(|_| &user.name)
    }

    fn route(&self, name: &str, context: &Context) -> Route {
        Route {
            cluster: match self.user_with_program(context) {
                Some(_) => name.to_owned(),
                None => context.cluster.clone(),
            },
            contexts: vec![name.to_owned()],
        }
    }

    pub fn named(&self, names: &[String]) -> Result<Vec<Route>, Failure> {
        let mut routes = Vec::new();
        for name in names {
            let named = self.0.contexts.iter().find(|named| named.name == *name);
            let context = named
                .and_then(|named| named.context.as_ref())
                .ok_or_else(|| {
                    let known = text::list(self.0.contexts.iter().map(|named| &named.name));
                    Failure::Input(format!(
                        "the kubeconfig has no context {name:?}; it has: {known}"
                    ))
                })?;
            let route = self.route(name, context);
            if !routes.contains(&route) {
                routes.push(route);
            }
        }
        Ok(routes)
    }

    /// A login program blocks the thread that runs it, for ever if it waits for a browser. So it gets its own.
    pub async fn connect(&self, context: &str) -> Result<Client, String> {
        let config = choose(Kubeconfig::clone(&self.0), Some(context.to_owned()))
            .await
            .map_err(|error| format!("cannot use its context: {}", explain(&error)))?;
        tokio::task::spawn_blocking(move || open(config))
            .await
            .map_err(|error| error.to_string())?
            .map_err(|why| format!("cannot log in: {}", text::clip(&why)))
    }
}

//! A controller's logs in a must-gather: `namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/current.log`.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::paths;
use super::walk::{Member, Visitor, walk};
use crate::files::Allowance;
use crate::logs::Excerpt;
use crate::model::NamespacedName;

const MOST_BYTES: u64 = 256 << 20;

struct Search<'a> {
    deployments: &'a [NamespacedName],
    excerpt: &'a mut Excerpt,
    bytes_left: u64,
}

impl Search<'_> {
    fn container_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        let parts: Vec<&str> = path.split('/').collect();
        let [
            ..,
            namespace,
            "pods",
            pod,
            container,
            _,
            "logs",
            "current.log" | "previous.log",
        ] = parts[..]
        else {
            return None;
        };
        let is_its = |deployment: &NamespacedName| {
            deployment.namespace == namespace && deployment.names_pod(pod)
        };
        self.deployments.iter().any(is_its).then_some(container)
    }
}

impl Visitor for Search<'_> {
    fn wants(&self, path: &str) -> bool {
        self.container_of(path).is_some()
            || (paths::is_archive(path) && !paths::is_never_opened(path))
    }

    fn file(&mut self, file: Member<'_>, reader: &mut dyn Read) -> Result<(), String> {
        let Some(container) = self.container_of(file.path) else {
            return Ok(());
        };
        let mut log = reader.take(self.bytes_left);
        let read = self.excerpt.read(container, &mut log);
        self.bytes_left = log.limit();
        match read {
            Ok(()) if self.bytes_left == 0 => {
                Err("the logs are too long to be read to their end".to_owned())
            }
            read => read.map_err(|error| error.to_string()),
        }
    }

    fn pass_over(&mut self, _size: u64) {}

    fn unreadable(&mut self, _path: &str, _why: String) -> Result<(), String> {
        Ok(())
    }
}

/// A pipe can be read only once, and the audit has done that.
pub fn read_logs(inputs: &[PathBuf], deployments: &[NamespacedName], excerpt: &mut Excerpt) {
    let mut search = Search {
        deployments,
        excerpt,
        bytes_left: MOST_BYTES,
    };
    for input in inputs
        .iter()
        .filter(|input| *input != Path::new("-") && (input.is_file() || input.is_dir()))
    {
        if let Err(why) = walk(input, &Allowance::default(), &mut search) {
            search.excerpt.error = Some(why);
        }
    }
}

//! Where a client's settings came from, so that they can be read again.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;

pub enum Origin {
    Kubeconfig(KubeconfigFile),
    Pod,
}

pub struct KubeconfigFile {
    /// None: wherever kubectl would look.
    pub path: Option<PathBuf>,
    /// Fixed at the start. Somebody who switches the file's context must not point a daemon at another cluster.
    pub context: Option<String>,
    pub server: http::Uri,
    /// Of the content that was last read, with that of the files which it names.
    pub digest: AtomicU64,
}

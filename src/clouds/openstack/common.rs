//! What Nova's and Neutron's replies have in common: tags, and links to the next page.

use serde::Deserialize;

use crate::model::DEFAULT_NAMESPACE;

pub struct Marks {
    pub cluster: String,
    pub namespace: String,
}

impl Marks {
    /// The clusters that these tags name: the installer's way, or the provider's `NAMESPACE-ID`.
    pub fn in_tags<'a>(&'a self, tags: &'a [String]) -> impl Iterator<Item = &'a str> {
        tags.iter().filter_map(|tag| {
            let after = |namespace: &str| tag.strip_prefix(namespace)?.strip_prefix('-');
            tag.strip_prefix("openshiftClusterID=")
                .or_else(|| after(&self.namespace))
                .or_else(|| after(DEFAULT_NAMESPACE))
        })
    }
}

#[derive(Deserialize)]
pub struct Link {
    pub rel: String,
    pub href: String,
}

//! The stored form of what hosts hang from.

use super::objects::{Meta, Statement};
use crate::formats::stored::stored_struct;
use crate::model::{self, Kind, Timestamp};

stored_struct!(Owner for model::Owner {
    meta: Meta,
    role: Kind,
    kind: String,
    group: String,
    cluster: Option<String>,
    hosted_in: Option<String>,
    parents: Vec<(String, String)>,
    parts: Vec<OwnersPart>,
    replicas: Replicas,
    statements: Vec<Statement>,
    has_come_up: Option<bool>,
    is_rolling_out: bool,
    is_paused: bool,
    is_unseen: bool,
    last_progress: Option<Timestamp>,
    held_by: Vec<String>,
});

stored_struct!(OwnersPart for model::OwnersPart {
    role: Kind,
    kind: String,
    group: String,
    name: String,
});

stored_struct!(Replicas for model::Replicas {
    wanted: Option<u32>,
    present: Option<u32>,
    ready: Option<u32>,
});

//! Conversions between a stored type and the model's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::Ender;
use crate::model::FixStatus;
use crate::model::Severity;
use crate::model::{
    Action, Api, Kind, Labels, NamespacedName, NativeState, ObjectKind, PackedLabels, Phase,
    Provider, ResourceKind, SourceStatus, State, StepResult, Timestamp, Word,
};

pub trait Stored<M>: Sized {
    fn store(model: &M) -> Self;
    fn load(self) -> M;
}

macro_rules! stored_as_is {
    ($($type:ty),+) => {$(
        impl Stored<$type> for $type {
            fn store(model: &$type) -> Self {
                model.to_owned()
            }
            fn load(self) -> $type {
                self
            }
        }
    )+};
}

stored_as_is!(
    bool,
    u32,
    u64,
    usize,
    String,
    Timestamp,
    BTreeSet<String>,
    [Option<String>; 2],
    BTreeSet<ResourceKind>
);
// These are public words, which the reports already fix.
stored_as_is!(
    Action,
    Word<Action>,
    Word<Ender>,
    Word<FixStatus>,
    Word<Severity>,
    Word<ObjectKind>,
    Word<StepResult>,
    Api,
    Kind,
    Phase,
    Provider,
    ResourceKind,
    SourceStatus,
    State
);

impl Stored<NativeState> for String {
    fn store(model: &NativeState) -> Self {
        model.word.to_string()
    }
    fn load(self) -> NativeState {
        crate::clouds::native_state_of_any(&self)
    }
}

impl Stored<NamespacedName> for String {
    fn store(model: &NamespacedName) -> Self {
        model.to_string()
    }
    fn load(self) -> NamespacedName {
        NamespacedName::from_path(&self)
    }
}

impl Stored<PackedLabels> for Labels {
    fn store(model: &PackedLabels) -> Self {
        model.unpacked()
    }
    fn load(self) -> PackedLabels {
        self.into()
    }
}

impl<M, S: Stored<M>> Stored<Option<M>> for Option<S> {
    fn store(model: &Option<M>) -> Self {
        model.as_ref().map(S::store)
    }
    fn load(self) -> Option<M> {
        self.map(S::load)
    }
}

impl<M, S: Stored<M>> Stored<Box<M>> for Box<S> {
    fn store(model: &Box<M>) -> Self {
        Self::new(S::store(model))
    }
    fn load(self) -> Box<M> {
        Box::new(S::load(*self))
    }
}

impl<M, S: Stored<M>> Stored<Vec<M>> for Vec<S> {
    fn store(model: &Vec<M>) -> Self {
        model.iter().map(S::store).collect()
    }
    fn load(self) -> Vec<M> {
        self.into_iter().map(S::load).collect()
    }
}

impl<M, S: Stored<M>> Stored<Arc<Vec<M>>> for Vec<S> {
    fn store(model: &Arc<Vec<M>>) -> Self {
        model.iter().map(S::store).collect()
    }
    fn load(self) -> Arc<Vec<M>> {
        Arc::new(self.into_iter().map(S::load).collect())
    }
}

impl<K: Ord, M, J: Stored<K> + Ord, S: Stored<M>> Stored<BTreeMap<K, M>> for BTreeMap<J, S> {
    fn store(model: &BTreeMap<K, M>) -> Self {
        let store = |(key, value)| (J::store(key), S::store(value));
        model.iter().map(store).collect()
    }
    fn load(self) -> BTreeMap<K, M> {
        let load = |(key, value): (J, S)| (key.load(), value.load());
        self.into_iter().map(load).collect()
    }
}

impl<M, N, S: Stored<M>, T: Stored<N>> Stored<(M, N)> for (S, T) {
    fn store((first, second): &(M, N)) -> Self {
        (S::store(first), T::store(second))
    }
    fn load(self) -> (M, N) {
        (self.0.load(), self.1.load())
    }
}

/// A stored struct. Every field must be in the file, null or not, unless it is marked `#[serde(default)]`: only a
/// field that a later release added may be. With `for MODEL`, it converts field by field, and a field that the model
/// gains, loses or renames stops the build.
macro_rules! stored_struct {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),+ $(,)? }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(deserialize_with = "serde::Deserialize::deserialize")] pub $field: $type),+
        }
    };
    ($name:ident for $model:path { $($(#[$attribute:meta])* $field:ident: $type:ty),+ $(,)? }) => {
        stored_struct!($name { $($(#[$attribute])* $field: $type),+ });

        impl $crate::formats::stored::Stored<$model> for $name {
            fn store(model: &$model) -> Self {
                Self { $($field: $crate::formats::stored::Stored::store(&model.$field)),+ }
            }
            fn load(self) -> $model {
                $model { $($field: $crate::formats::stored::Stored::load(self.$field)),+ }
            }
        }
    };
}

/// A stored enum, with the same variants as the model's. They are kebab-case words, unless another case is given.
macro_rules! stored_enum {
    ($name:ident for $model:ty { $($variants:tt)+ }) => {
        stored_enum!($name for $model, "kebab-case" { $($variants)+ });
    };
    ($name:ident for $model:ty, $case:literal {
        $($variant:ident $(($($field:ident: $type:ty),+))?),+ $(,)?
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = $case)]
        pub enum $name { $($variant $(($($type),+))?),+ }

        impl $crate::formats::stored::Stored<$model> for $name {
            fn store(model: &$model) -> Self {
                type Model = $model;
                match model {$(
                    Model::$variant $(($($field),+))? => Self::$variant $(($(<$type>::store($field)),+))?
                ),+}
            }

            fn load(self) -> $model {
                type Model = $model;
                match self {$(
                    Self::$variant $(($($field),+))? => Model::$variant $(($($field.load()),+))?
                ),+}
            }
        }
    };
}

/// A value that is stored as one text. A text that `read` cannot understand makes the file unreadable.
macro_rules! stored_text {
    ($name:ident for $model:ty, write: $write:expr, read: $read:expr) => {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name($model);

        impl $crate::formats::stored::Stored<$model> for $name {
            fn store(model: &$model) -> Self {
                Self(model.clone())
            }
            fn load(self) -> $model {
                self.0
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
                json.serialize_str(&$write(&self.0))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                let value = $read(String::deserialize(json)?.as_str()).map(Self);
                value.ok_or_else(|| serde::de::Error::custom(stringify!($name)))
            }
        }
    };
}

pub(super) use {stored_enum, stored_struct, stored_text};

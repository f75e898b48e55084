//! A cloud in memory. A [`Dialect`] speaks one cloud's API over it; the faults are injected here, alike for all.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;

use crate::support::checkup::Checkup;
use crate::support::cluster::Cluster;
use crate::support::identity::Identity;
use crate::support::objects::{CLUSTER, full, machine, node};
use crate::support::run::Run;
use crate::support::server::{Reply, Request, Server};

/// Every fake's password or key. No output may contain it.
pub const PASSWORD: &str = "fake-password-9f3k";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Power {
    On,
    Off,
    /// A state that no release of the cloud has.
    Strange,
}

#[derive(Debug, Clone)]
pub struct Vm {
    /// Unique for ever. Each dialect makes its ids from it.
    pub serial: u32,
    pub name: String,
    /// The cluster whose mark it carries.
    pub cluster: Option<String>,
    pub power: Power,
    pub has_foreign_disk: bool,
    pub created: jiff::Timestamp,
}

impl Vm {
    pub fn uuid(&self) -> String {
        format!("{:08x}-1111-4222-8333-444455556666", self.serial)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Call {
    Login,
    FirstPage,
    LaterPage,
    /// A direct look-up of one VM.
    Find,
    /// Anything that changes a VM or a resource.
    Write,
    Other,
}

#[derive(Default)]
pub struct World {
    pub vms: Vec<Vm>,
    /// Dialects that page must cut their lists at this size.
    pub page_size: usize,
    /// Every page names the same next page.
    pub repeats_cursor: bool,
    /// The origin to put in next links, in place of the fake's own.
    pub link_origin: Option<String>,
    /// Each is given once, to the first call of its kind, before `always` is asked.
    pub once: Vec<(Call, Reply)>,
    pub always: Vec<(Call, Reply)>,
    /// For any call whose path ends so.
    pub by_path: Vec<(&'static str, Reply)>,
    pub calls: Vec<(Call, Request)>,
    /// What a dry run or a query for permissions says of the credentials.
    pub is_read_only: bool,
    /// Damages about half of the replies at random.
    pub garbler: Option<fastrand::Rng>,
}

impl World {
    pub fn count(&self, kind: Call) -> usize {
        self.calls.iter().filter(|(call, _)| *call == kind).count()
    }

    pub fn names(&self) -> Vec<&str> {
        self.vms
            .iter()
            .map(|vm| crate::support::objects::short(&vm.name))
            .collect()
    }

    /// One page of `items` from an offset, and the offset of the next.
    pub fn page<T: Clone>(&self, items: &[T], offset: usize) -> (Vec<T>, Option<usize>) {
        let next = if self.repeats_cursor {
            Some(self.page_size)
        } else {
            Some(offset + self.page_size).filter(|next| *next < items.len())
        };
        (
            items
                .iter()
                .skip(offset)
                .take(self.page_size)
                .cloned()
                .collect(),
            next,
        )
    }
}

/// What a cloud's API cannot do, and so what the suite does not ask of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lacks {
    Paging,
    /// Its credentials go with every request.
    Login,
    /// Names are unique in a scope.
    Namesakes,
    /// No number of rejected logins locks the account.
    Lockout,
    /// Its provider can make a VM and never mark it.
    SureMarks,
    /// Only a delete shows whether one is allowed.
    PermissionQuery,
}

pub trait Dialect: Send + Sync + 'static {
    fn lacks(&self) -> &'static [Lacks] {
        &[]
    }

    /// The Infrastructure object and the Secret that lead to the fake at `url`.
    fn objects(&self, url: &str) -> Vec<Value>;

    /// What the config file needs under `clouds`, for endpoints that no object can name.
    fn cloud_settings(&self, _url: &str) -> Value {
        Value::Null
    }

    fn provider_spec(&self) -> Value;

    fn provider_id(&self, vm: &Vm) -> String;

    fn classify(&self, request: &Request) -> Call;

    /// The answer of a healthy cloud. It must check the request's credentials.
    fn respond(&self, world: &mut World, request: &Request) -> Reply;

    fn throttled(&self) -> Reply;

    /// The answer to a request whose login has expired.
    fn lapsed(&self) -> Reply;

    /// The answer to a login with a wrong password. It should echo [`PASSWORD`].
    fn rejected(&self) -> Reply;

    /// Answers to a direct look-up that could be mistaken for this cloud's not-found.
    fn look_alikes(&self) -> Vec<Reply>;
}

type SharedWorld = Arc<Mutex<World>>;

pub struct Fake {
    pub dialect: Arc<dyn Dialect>,
    pub server: Server,
    world: SharedWorld,
}

impl Fake {
    pub fn start(dialect: impl Dialect) -> Self {
        let (dialect, world, handler) = Self::parts(dialect);
        Self {
            dialect,
            server: Server::start(handler),
            world,
        }
    }

    /// With the PEM of the private CA behind its certificate.
    pub fn start_tls(dialect: impl Dialect) -> (Self, String) {
        let (dialect, world, handler) = Self::parts(dialect);
        let (server, ca) = Server::start_tls(handler);
        (
            Self {
                dialect,
                server,
                world,
            },
            ca,
        )
    }

    pub fn start_as(identity: &Identity, dialect: impl Dialect) -> Self {
        let (dialect, world, handler) = Self::parts(dialect);
        Self {
            dialect,
            server: Server::start_as(identity, handler),
            world,
        }
    }

    fn parts(
        dialect: impl Dialect,
    ) -> (
        Arc<dyn Dialect>,
        SharedWorld,
        impl Fn(&Request) -> Reply + Send + Sync,
    ) {
        let dialect: Arc<dyn Dialect> = Arc::new(dialect);
        let shared = Arc::new(Mutex::new(World {
            page_size: 2,
            ..World::default()
        }));
        (dialect.clone(), shared.clone(), move |request: &Request| {
            let mut world = shared.lock().unwrap();
            let call = dialect.classify(request);
            world.calls.push((call, request.clone()));
            if let Some((_, reply)) = world
                .by_path
                .iter()
                .find(|(path, _)| request.url.path().ends_with(path))
            {
                return reply.clone();
            }
            if let Some(index) = world.once.iter().position(|(kind, _)| *kind == call) {
                return world.once.remove(index).1;
            }
            let standing = world
                .always
                .iter()
                .find(|(kind, _)| *kind == call)
                .map(|(_, reply)| reply.clone());
            let mut reply = standing.unwrap_or_else(|| match world.garbler {
                // A garbled cursor or id comes back in the next request, and a dialect expects none.
                Some(_) => catch_unwind(AssertUnwindSafe(|| dialect.respond(&mut world, request)))
                    .unwrap_or(Reply::text(400, "")),
                None => dialect.respond(&mut world, request),
            });
            if let (Some(random), Reply::Whole { body, .. }) = (&mut world.garbler, &mut reply) {
                *body = garble(body, random);
            }
            reply
        })
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// A running VM with this cluster's mark, which is not yet in the cloud.
    pub fn vm(name: &str) -> Vm {
        Vm {
            serial: fastrand::u32(1..1 << 30),
            name: full(name),
            cluster: Some(CLUSTER.to_owned()),
            power: Power::On,
            has_foreign_disk: false,
            created: jiff::Timestamp::now(),
        }
    }

    pub fn add(&self, vm: Vm) -> Vm {
        self.world().vms.push(vm.clone());
        vm
    }

    /// A Running Machine on this VM, which is not yet in the cluster.
    pub fn machine(&self, vm: &Vm) -> Value {
        machine(
            crate::support::objects::short(&vm.name),
            &self.dialect.provider_spec(),
            &self.dialect.provider_id(vm),
        )
    }

    pub fn node(&self, vm: &Vm) -> Value {
        node(
            crate::support::objects::short(&vm.name),
            &self.dialect.provider_id(vm),
        )
    }

    /// A new cluster on this cloud, with one healthy host, `witness`.
    pub fn cluster(&self) -> Cluster {
        self.host(Cluster::start())
    }

    pub fn host(&self, cluster: Cluster) -> Cluster {
        for object in self.dialect.objects(&self.server.url) {
            cluster.create(object);
        }
        let config = serde_json::json!({"cloudTimeout": "3s", "clouds": self.dialect.cloud_settings(&self.server.url)});
        cluster.file("config.json", &config.to_string());
        let witness = self.add(Self::vm("witness"));
        cluster.create(self.machine(&witness));
        cluster.create(self.node(&witness));
        cluster
    }

    /// Audits a cluster from [`Self::cluster`], and checks that the password stays out of the output.
    pub fn audit(&self, cluster: &Cluster, arguments: &[&str]) -> Run {
        Self::run("audit", cluster, arguments)
    }

    #[track_caller]
    pub fn doctor(&self, cluster: &Cluster) -> Checkup {
        Self::run("doctor", cluster, &["-ojson"]).checkup()
    }

    fn run(command: &str, cluster: &Cluster, arguments: &[&str]) -> Run {
        let run = Run::of(
            cluster
                .auditor(&[command, "--verbose", "--config"])
                .arg(cluster.path("config.json"))
                .args(arguments),
        );
        assert!(
            !run.stdout.contains(PASSWORD) && !run.stderr.contains(PASSWORD),
            "{run:?}"
        );
        run
    }
}

fn garble(body: &str, random: &mut fastrand::Rng) -> String {
    let mut words: Vec<&str> = body.split_inclusive(['"', '<', '>', ':', ',']).collect();
    let place = random.usize(..=words.len());
    match random.u8(..8) {
        0 => words.truncate(place),
        1 if place < words.len() => drop(words.remove(place)),
        2 if place < words.len() => {
            words[place] = words[place]
                .get(words[place].len() - 1..)
                .unwrap_or_default()
        }
        3 => words.insert(
            place,
            random
                .choice([
                    "null",
                    "-1",
                    "é\u{0}",
                    "99999999999999999999",
                    "../",
                    "[",
                    "&",
                ])
                .unwrap(),
        ),
        _ => {}
    }
    words.concat()
}

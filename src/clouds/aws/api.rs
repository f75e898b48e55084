//! The requests to EC2.

use super::signing::Service;
use crate::model::Activity;
use crate::model::VmIdentity;
use std::sync::Arc;

use async_trait::async_trait;
use aws_credential_types::Credentials;
use reqwest::StatusCode;

use super::instance::Described;
use super::keys::KeySource;
use super::{endpoint, replies};
use crate::clouds::access::Access;
use crate::clouds::cloud::{DeleteRight, Opened, Page, VmActor, VmLister};
use crate::clouds::http::{Http, Options, Reply, Resend};
use crate::clouds::session::Session;
use crate::clouds::xml;
use crate::decide::{CloudWrite, Permit};
use crate::model::{CloudError, CloudErrorKind, Instance, ListingNotes, WriteError};

const DESCRIBE: &str = "DescribeInstances";
const TERMINATE: &str = "TerminateInstances";
/// The largest page, since the rate limit is the whole account's.
const PAGE_SIZE: &str = "1000";
const THROTTLED: [&str; 3] = ["RequestLimitExceeded", "Throttling", "ThrottlingException"];
const BAD_KEYS: [&str; 5] = [
    "AuthFailure",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "RequestExpired",
];

pub fn open(access: &Access) -> Opened {
    let options = Options::public(Some(|reply| replies::has_code(reply, &THROTTLED)));
    Ok(Arc::new(Ec2 {
        service: endpoint::service(access, "ec2")?,
        source: KeySource::read(access)?,
        http: Http::new(access, options)?,
        session: Session::default(),
        cluster: access.cluster.clone(),
    }))
}

struct Ec2 {
    http: Http,
    service: Service,
    source: KeySource,
    session: Session<Credentials>,
    cluster: String,
}

impl Ec2 {
    async fn call(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
        resend: Resend<'_>,
    ) -> Result<Reply, CloudError> {
        let form = [&[("Action", action), ("Version", "2016-11-15")], parameters].concat();
        // Keys from STS may only have lapsed. Given keys would be the same at a second try.
        let mut may_renew = !matches!(self.source, KeySource::Keys(_));
        loop {
            let keys = self.session.get(|| self.source.log_in(&self.http)).await?;
            let request = self.service.request(&self.http, &keys, &form)?;
            let reply = self.http.send(request, resend).await?;
            if reply.status != StatusCode::UNAUTHORIZED && !replies::has_code(&reply, &BAD_KEYS) {
                return Ok(reply);
            }
            if !std::mem::take(&mut may_renew) {
                return Err(replies::error(&reply, CloudErrorKind::LoginRejected));
            }
            self.session.forget(&keys).await;
        }
    }
}

fn described(reply: &Reply) -> Result<Page<Described>, CloudError> {
    replies::result(reply, DESCRIBE, |root| {
        let mut all = Vec::new();
        for reservation in xml::items(root, "reservationSet")? {
            for instance in xml::items(reservation, "instancesSet")? {
                all.push(Described::from_xml(instance)?);
            }
        }
        Some(Page::new(all, xml::owned_text(root, &["nextToken"])))
    })
}

#[async_trait]
impl VmLister for Ec2 {
    fn can_lock_account(&self) -> bool {
        false
    }

    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        // In a filter `?` is any one character, so it can stand for those that are special there.
        let pattern = name.map(|name| name.replace(['*', '\\'], "?"));
        let mut parameters = vec![("MaxResults", PAGE_SIZE)];
        parameters.extend(
            pattern
                .iter()
                .flat_map(|name| [("Filter.1.Name", "tag:Name"), ("Filter.1.Value.1", name)]),
        );
        parameters.extend(cursor.map(|token| ("NextToken", token)));
        let page = described(&self.call(DESCRIBE, &parameters, Resend::OnFailure).await?)?;
        let ended = page
            .items
            .iter()
            .filter(|described| described.is_terminated());
        let terminated = ended
            .map(|described| described.instance_id.to_ascii_lowercase())
            .collect();
        let last_words = page.items.iter().filter_map(|it| it.last_words()).collect();
        let instances = page
            .items
            .into_iter()
            .filter_map(|described| described.into_instance(&self.cluster))
            .collect();
        Ok(Page {
            notes: ListingNotes {
                terminated,
                last_words,
                ..ListingNotes::default()
            },
            ..Page::new(instances, page.next)
        })
    }

    async fn activity(&self, vm: &VmIdentity) -> Result<Activity, CloudError> {
        let parameters = [
            ("InstanceId.1", vm.id.as_str()),
            ("IncludeAllInstances", "true"),
        ];
        let reply = self
            .call(super::status::ACTION, &parameters, Resend::Never)
            .await?;
        replies::result(&reply, super::status::ACTION, super::status::activity)
    }

    async fn right_to_delete(&self, vm: &Instance) -> Result<DeleteRight, CloudError> {
        let dry_run = [("DryRun", "true"), ("InstanceId.1", vm.id.as_str())];
        let would_succeed = |reply: &Reply| replies::has_code(reply, &["DryRunOperation"]);
        // A look-alike of EC2 that ignored the flag would terminate a healthy host, so it is tried on a read first.
        if !would_succeed(&self.call(DESCRIBE, &dry_run, Resend::OnFailure).await?) {
            return Ok(DeleteRight::Unknown(
                "the endpoint does not honour DryRun, so it was not asked".to_owned(),
            ));
        }
        let reply = self.call(TERMINATE, &dry_run, Resend::Never).await?;
        let error = replies::error(&reply, CloudErrorKind::Incomplete);
        if would_succeed(&reply) {
            Ok(DeleteRight::Granted(format!(
                "a dry run of {TERMINATE} on {} would have succeeded",
                vm.id
            )))
        } else if replies::has_code(&reply, &["UnauthorizedOperation", "AccessDenied"]) {
            Ok(DeleteRight::Refused(format!(
                "a dry run of ec2:{TERMINATE} was refused: {error}"
            )))
        } else {
            Err(error)
        }
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        let reply = self
            .call(DESCRIBE, &[("InstanceId.1", id)], Resend::OnFailure)
            .await?;
        let denial =
            replies::fault(&reply).filter(|fault| fault.code == "InvalidInstanceID.NotFound");
        if denial.is_some_and(|fault| fault.message.contains(&format!("'{id}'"))) {
            return Ok(Vec::new());
        }
        // Once a terminated instance has aged out, EC2's not-found is an empty list. As with Nova's 404,
        // another account's instance gets the same answer, which is what proving the scope is for.
        let Page {
            items: found, next, ..
        } = described(&reply)?;
        if (found.is_empty() && next.is_some())
            || found
                .iter()
                .any(|row| !row.instance_id.eq_ignore_ascii_case(id))
        {
            return Err(
                reply.nonsense("EC2 neither described the instance nor denied that it exists")
            );
        }
        Ok(found
            .into_iter()
            .filter_map(|row| row.into_instance(&self.cluster))
            .collect())
    }
}

#[async_trait]
impl VmActor for Ec2 {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        let CloudWrite::Delete(vm) = write else {
            return Err(WriteError::Refused(
                "on EC2 only instances are deleted".to_owned(),
            ));
        };
        let reply = self
            .call(TERMINATE, &[("InstanceId.1", &vm.id)], resend)
            .await?;
        match replies::result(&reply, TERMINATE, |_| Some(())) {
            Err(_) if replies::has_code(&reply, &["InvalidInstanceID.NotFound"]) => Ok(()),
            // Termination protection shows only here, as OperationNotPermitted.
            Err(error) if matches!(reply.status.as_u16(), 400 | 403) => {
                Err(WriteError::Refused(error.detail))
            }
            result => Ok(result?),
        }
    }
}

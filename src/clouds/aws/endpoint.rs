//! Where a region's services are.

use super::signing::Service;
use reqwest::Url;

use crate::clouds::access::{Access, parse_url};
use crate::model::CloudError;

/// The start of a region's name, and its partition's domain.
const PARTITIONS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
];

/// A Machine chooses the region, which becomes part of a host name. One label is not strict
/// enough: `sts.s3-us-west-2.amazonaws.com` is somebody's bucket.
fn is_region(text: &str) -> bool {
    let is_word =
        |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let parts: Vec<&str> = text.split('-').collect();
    let [area, words @ .., number] = parts.as_slice() else {
        return false;
    };
    (*area == "eusc" || (area.len() == 2 && is_word(area)))
        && matches!(words.len(), 1 | 2)
        && words.iter().all(is_word)
        && matches!(number.len(), 1 | 2)
        && number.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn region(access: &Access) -> Result<&str, CloudError> {
    let of_cluster = access
        .infrastructure
        .places
        .iter()
        .map(|(_, region)| region);
    match std::iter::once(&access.scope.location.region)
        .chain(of_cluster)
        .find(|region| !region.is_empty())
    {
        Some(region) if is_region(region) => Ok(region),
        Some(region) => Err(CloudError::credentials(format!(
            "{region:?} is not the name of an AWS region"
        ))),
        None => Err(CloudError::credentials(
            "nothing names the AWS region; set clouds.aws.region in the config file",
        )),
    }
}

fn default_url(service: &str, region: &str) -> String {
    let partition = PARTITIONS
        .iter()
        .find(|(start, _)| region.starts_with(start));
    format!(
        "https://{service}.{region}.{}/",
        partition.map_or("amazonaws.com", |(_, domain)| domain)
    )
}

pub fn service(access: &Access, name: &'static str) -> Result<Service, CloudError> {
    Ok(Service {
        name,
        url: of(access, name)?,
        region: region(access)?.to_owned(),
    })
}

pub fn of(access: &Access, service: &str) -> Result<Url, CloudError> {
    let default = default_url(service, region(access)?);
    let variables = [
        format!("AWS_ENDPOINT_URL_{}", service.to_ascii_uppercase()),
        "AWS_ENDPOINT_URL".to_owned(),
    ];
    let from_environment = variables
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|url| !url.is_empty()));
    access.endpoint(service)?.map_or_else(
        || parse_url(&from_environment.unwrap_or(default), service),
        Ok,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_partition_has_its_domain() {
        for (region, domain) in [
            ("ap-southeast-2", "amazonaws.com"),
            ("us-gov-west-1", "amazonaws.com"),
            ("cn-north-1", "amazonaws.com.cn"),
            ("eusc-de-east-1", "amazonaws.eu"),
            ("us-iso-east-1", "c2s.ic.gov"),
            ("us-isob-east-1", "sc2s.sgov.gov"),
        ] {
            assert!(is_region(region), "{region}");
            assert_eq!(
                default_url("ec2", region),
                format!("https://ec2.{region}.{domain}/")
            );
        }
    }

    #[test]
    fn a_region_cannot_name_another_host() {
        for text in [
            "",
            "s3",
            "s3-us-west-2",
            "us-east-1.example.org/",
            "x@127.0.0.1:1/",
            "us-east-1#",
            "us--1",
            "us-1",
        ] {
            assert!(!is_region(text), "{text}");
        }
    }
}

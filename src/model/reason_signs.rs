//! The error codes and phrases that show each reason, in lower case. A `*` stands for a name, or a few words.
//!
//! The first row that matches wins, so a row stands before any that its messages would also match.

use super::vocabulary::Reason;

type Signs = [(Reason, &'static [&'static str])];

/// What a cloud or a controller says of the cause itself.
pub const CAUSES: &Signs = &[
    (
        Reason::Spot,
        &[
            // AWS
            "spotmaxpricetoolow",
            "server.spotinstancetermination",
            "server.spotinstanceshutdown",
            "there is no spot capacity",
            // GCP
            "compute.instances.preempted",
            "instance was preempted",
            // OpenShift's termination handlers
            "has marked this instance for termination",
        ],
    ),
    (
        Reason::NoHost,
        &["no available baremetalhost", "no available host found"],
    ),
    (
        Reason::ControlPlane,
        &[
            "waitingforcontrolplane",
            "controlplanenotinitialized",
            "waiting for*control plane to be",
            "controlplaneisstable",
            "and controlplane version",
            "as the controlplane version",
        ],
    ),
    (
        Reason::Bootstrap,
        &[
            // Before credentials, since these too are about a Secret
            "user data secret",
            "userdata secret",
            "user-data*not found",
            "bootstrap data secret",
            "retrieving bootstrap data",
            "failed to get user data",
            "failed to get custom script data",
            "no user data applied",
            "error getting bootstrap for",
            "error getting vm ignition",
            "datasecretgenerationfailed",
            "missing certificate",
            "missing crt data",
            "bootstraptemplatecloningfailed",
            "failed to resolve file source",
            "failed to read password from secrets",
            // Azure
            "node bootstrapping process failed",
            "osprovisioningclienterror",
            "osprovisioningtimedout",
        ],
    ),
    (
        Reason::CloudBusy,
        &[
            // Before quota: AWS calls throttling a limit, and GCP a quota
            "requestlimitexceeded",
            "request limit exceeded",
            "rate exceeded",
            "ratelimitexceeded",
            "quota exceeded for quota",
            "too many requests",
            "toomanyrequests",
        ],
    ),
    (
        Reason::Quota,
        &[
            // AWS, whose codes OpenShift drops from a refused launch
            "instancelimitexceeded",
            "vcpulimitexceeded",
            "volumelimitexceeded",
            "addresslimitexceeded",
            "networkinterfacelimitexceeded",
            "maxspotinstancecountexceeded",
            "max spot instance count exceeded",
            "your current vcpu limit",
            "your current instance limit",
            // Azure
            "quotaexceeded",
            "exceeding approved*quota",
            "exceeding quota limits",
            "publicipcountlimitreached",
            // GCP
            "quota_exceeded",
            "quota '*' exceeded",
            // OpenStack, which refuses with a 403
            "quota exceeded",
            "overquota",
            "maximum number of ports exceeded",
            "maximum number of fixed ips exceeded",
            "maximum number of floating ips exceeded",
            "maximum number of volumes allowed",
            "exceeds allowed*quota",
            // oVirt
            "quota has insufficient",
            // Kubernetes' own
            "exceeded quota",
        ],
    ),
    (
        Reason::Capacity,
        &[
            // AWS
            "insufficientinstancecapacity",
            "insufficienthostcapacity",
            "do not have sufficient*capacity",
            "reservationcapacityexceeded",
            "insufficientfreeaddressesinsubnet",
            "not enough free addresses in subnet",
            // Azure
            "allocationfailed",
            "allocationrequest",
            "skunotavailable",
            "subnetisfull",
            // GCP
            "resource_pool_exhausted",
            "ip_space_exhausted",
            "does not have enough resources",
            "does not have available resources",
            // OpenStack
            "no valid host",
            "novalidhost",
            "exceeded maximum number of retries",
            "insufficient compute resources",
            "no more ip addresses available",
            "no fixed ip addresses available",
            // vSphere
            "insufficient disk space",
            "insufficient resources to satisfy",
            "does not have sufficient*resources",
            // Nutanix
            "insufficient_resources_error",
            "no host has enough",
            "no available gpus",
            // oVirt
            "low disk space on storage domain",
            "not enough mac addresses",
            "no host that satisfies",
            "hosts with sufficient memory",
        ],
    ),
    (
        Reason::Spec,
        &[
            // Before credentials
            "not authorized for images",
            "requestdisallowedbypolicy",
            "admission webhook*denied the request",
        ],
    ),
    (
        Reason::Credentials,
        &[
            "secret*not found",
            "not found in secret",
            "credentials secret",
            "in the local secret",
            // AWS
            "authfailure",
            "validate the provided access credentials",
            "unauthorizedoperation",
            "not authorized to perform",
            "accessdenied",
            "with an explicit deny",
            "invalidclienttokenid",
            "security token included in the request",
            "nocredentialproviders",
            "invalididentitytoken",
            // Azure
            "aadsts",
            "authorizationfailed",
            "invalidauthenticationtoken",
            "subscriptionnotfound",
            "invalid_client",
            // GCP
            "invalid_grant",
            "required '*' permission",
            "accessnotconfigured",
            // OpenStack
            "authenticationfailed",
            "authentication failed",
            "requires authentication",
            "unable to re-authenticate",
            "could not find application credential",
            "policy doesn't allow",
            "request forbidden",
            "failed to get cloud from secret",
            // vSphere
            "incorrect user name or password",
            "permission to perform this operation was denied",
            // Nutanix
            "invalid nutanix credentials",
            // oVirt
            "access_denied",
            "account is disabled or locked",
        ],
    ),
    (
        Reason::HostDown,
        &[
            "instancestopped",
            "instance state terminated",
            "compute service of*is unavailable",
            "no available operational host",
            "unable to communicate with the remote host",
        ],
    ),
    (
        Reason::CloudController,
        &[
            "settingprovideridonnodefailed",
            "node.cloudprovider.kubernetes.io/uninitialized",
        ],
    ),
];

/// How any call can fail. They show a reason only if the call was to the cloud.
pub const FAILED_CALLS: &Signs = &[
    (
        Reason::Credentials,
        &["x509:", "thumbprint does not match", "401 unauthorized"],
    ),
    (
        Reason::CloudBusy,
        &[
            "i/o timeout",
            "client.timeout exceeded",
            "tls handshake timeout",
            "context deadline exceeded",
            "connection refused",
            "connection reset by peer",
            "no such host",
            "no route to host",
            "service unavailable",
            "serviceunavailable",
            "currently unable to handle the request",
            "bad gateway",
            "gateway time",
            "googleapi: error 5",
            "retryableerror",
            "related operation is currently in progress",
        ],
    ),
];

/// Words by which a failed call was to something else.
pub const NOT_THE_CLOUD: [&str; 9] = [
    "/api/v1/",
    "/apis/",
    "kubernetes.default",
    "webhook",
    ":6443",
    "workload cluster",
    "remote cluster",
    "etcd",
    "evict",
];

/// Many of these wrap whatever went wrong in a step, so they count only when nothing above does.
pub const FAILED_STEPS: &Signs = &[
    (
        Reason::InUse,
        &[
            "inuse",
            " in use",
            "dependencyviolation",
            "has dependencies",
            "being used by",
        ],
    ),
    (
        Reason::AlreadyExists,
        &["already exists", "alreadyexists", "is already used"],
    ),
    (
        Reason::NoAddress,
        &[
            "waiting for ip",
            "no ip address",
            "no free ip",
            "ipaddressclaim",
        ],
    ),
    (
        Reason::Credentials,
        &[
            "unable to login to vcenter",
            "cannot fetch token",
            "webidentityerr",
            "error getting credentials",
        ],
    ),
    (
        Reason::Spec,
        &[
            // AWS
            "invalidamiid",
            "invalidgroup.notfound",
            "invalidsubnetid",
            "invalidkmskey",
            "invalidkeypair",
            "invalidparameter",
            "invalid iam instance profile",
            "is not supported in your requested",
            "configuration is currently not supported",
            "the image id*does not exist",
            "the subnet id*does not exist",
            "found no amis",
            "no image for given",
            "no security group found",
            "no subnet ids were found",
            "no subnets available",
            // Azure
            "imagenotfound",
            "invalidresourcereference",
            "resourcegroupnotfound",
            "invalidavailabilityzone",
            "cannot boot hypervisor generation",
            "resource sku with name*not found",
            // GCP
            "invalid value for field",
            "/images/*was not found",
            "/networks/*was not found",
            "/subnetworks/*was not found",
            "/machinetypes/*was not found",
            "/disktypes/*was not found",
            "/acceleratortypes/*was not found",
            "/targetpools/*was not found",
            "/instancegroups/*was not found",
            "/resourcepolicies/*was not found",
            "image resource cannot be found",
            "project does not exist",
            "zone does not exist",
            "does not exist in zone",
            "not available in the zone",
            // OpenStack
            "flavor *could not be found",
            "image *could be found",
            "image *could not be found",
            "network *could not be found",
            "security group*not found",
            "flavor's disk is",
            "invalid key_name",
            "availability zone is not available",
            "could not find compute availability zone",
            "unable to find *with name",
            "no flavors were found",
            "no images were found",
            "no network found",
            // vSphere
            "template not found",
            "datastore not found",
            "folder not found",
            "resource pool not found",
            "specify one in config",
            "unable to find datacenter",
            "unable to find network",
            "unable to find template",
            "unable to get datastore",
            "unable to get folder",
            "unable to get network for",
            "unable to get resource pool",
            "can't resize template disk down",
            "hardware lower than",
            // Nutanix
            "failed to find cluster with",
            "failed to find image",
            "failed to find subnet",
            "failed to find project",
            "failed to find prism element",
            "could not find the failuredomain",
            "invalid boottype",
            // oVirt
            "error finding template",
            "template doesn't exist",
            "storage domain doesn't exist",
            "profile doesn't exist",
            "doesn't have a bootable disk",
            "cannot exceed memory size",
            // Cluster API and the Machine API
            "infrastructuretemplatecloningfailed",
            "template*does not exist",
            "providerspec*invalid value",
            "providerspec*required value",
            "validation failed",
        ],
    ),
    (
        Reason::Bootstrap,
        &[
            "waitingforbootstrap",
            "waitingfordatasecret",
            "bootstrapdatanotready",
            "waiting for bootstrap data",
        ],
    ),
    (
        Reason::CloudBusy,
        &["internalservererror", "internal server error"],
    ),
];

//! The config entries other than intentions that affect whether a call is allowed.

use std::collections::{BTreeMap, BTreeSet};

use palisade_access::Requests;
use palisade_model::Json;

use super::Service;
use super::http::{Normalisation, PathTest};
use super::service::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    ServiceDefaults,
    ProxyDefaults,
    Mesh,
    Exports,
    SamenessGroup,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EntryId(Kind, Service);

/// What the model takes from an entry.
#[derive(Clone, PartialEq)]
pub(super) enum Entry {
    /// From service-defaults or proxy-defaults. `None` means that the entry does not set it.
    Defaults {
        is_http: Option<bool>,
        is_permissive: Option<bool>,
        /// The paths that a sidecar serves on ports of their own, without mTLS.
        exposed: Vec<String>,
    },
    Mesh(Normalisation),
    Exports(BTreeMap<Service, BTreeSet<Origin>>),
    Members(BTreeSet<Origin>),
}

#[derive(Clone, Default)]
pub(super) struct Entries {
    /// `None` where there is known to be no entry.
    known: BTreeMap<EntryId, Option<Entry>>,
    /// The kinds that were not read in full, so that an entry missing from `known` may still exist.
    pub unread: BTreeSet<Kind>,
}

pub(super) struct Unread;

/// A yes-or-no setting of a service's defaults.
#[derive(Clone, Copy)]
enum Switch {
    Http,
    Permissive,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::ServiceDefaults,
        Self::ProxyDefaults,
        Self::Mesh,
        Self::Exports,
        Self::SamenessGroup,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::ServiceDefaults => "service-defaults",
            Self::ProxyDefaults => "proxy-defaults",
            Self::Mesh => "mesh",
            Self::Exports => "exported-services",
            Self::SamenessGroup => "sameness-group",
        }
    }

    /// The id of the entry of this kind that applies to `service`: the one with its name, or the
    /// single one of its partition.
    pub fn of(self, service: &Service) -> EntryId {
        let in_partition = |name| Service::at(&service.id().partition, "", name);
        let place = match self {
            Self::ServiceDefaults => service.folded(),
            Self::SamenessGroup => in_partition(&service.id().name),
            Self::ProxyDefaults | Self::Mesh | Self::Exports => in_partition("*"),
        };
        EntryId(self, place)
    }
}

impl EntryId {
    pub fn place(&self) -> &Service {
        &self.1
    }

    /// The key under which a review records which resources changed this entry.
    pub fn key(&self) -> String {
        format!("{}/{}", self.0.name(), self.1)
    }

    /// Takes what the model needs from `entry`, whose keys must have Consul's own spelling.
    pub fn read(&self, entry: &Json) -> Entry {
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let items = |json: &Json| json.as_array().cloned().unwrap_or_default();
        let origin = |it: &Json| {
            let peer = text(&it["Peer"]) + &text(&it["PeerName"]);
            Origin::of(&text(&it["Partition"]), &peer, &text(&it["SamenessGroup"]))
        };
        let defaults = |protocol: &Json| {
            let set = |json: &Json| Some(text(json).to_lowercase()).filter(|it| !it.is_empty());
            Entry::Defaults {
                is_http: set(protocol).map(|it| ["http", "http2", "grpc"].contains(&it.as_str())),
                is_permissive: set(&entry["MutualTLSMode"]).map(|it| it == "permissive"),
                exposed: items(&entry["Expose"]["Paths"])
                    .iter()
                    .map(|it| text(&it["Path"]))
                    .collect(),
            }
        };
        match self.0 {
            Kind::ServiceDefaults => defaults(&entry["Protocol"]),
            Kind::ProxyDefaults => defaults(
                palisade_model::api::member(&entry["Config"], "protocol").unwrap_or(&Json::Null),
            ),
            Kind::Mesh => Entry::Mesh(Normalisation::of_entry(entry)),
            Kind::Exports => {
                let mut exports = BTreeMap::<_, BTreeSet<_>>::new();
                for it in items(&entry["Services"]) {
                    let service = Service::at(
                        &self.1.id().partition,
                        &text(&it["Namespace"]),
                        &text(&it["Name"]),
                    );
                    exports
                        .entry(service.folded())
                        .or_default()
                        .extend(items(&it["Consumers"]).iter().map(origin));
                }
                Entry::Exports(exports)
            }
            Kind::SamenessGroup => {
                let mut members: BTreeSet<_> =
                    items(&entry["Members"]).iter().map(origin).collect();
                if entry["IncludeLocal"] == true || entry["DefaultForFailover"] == true {
                    members.insert(self.1.origin());
                }
                Entry::Members(members)
            }
        }
    }
}

impl Entries {
    pub fn set(&mut self, id: EntryId, entry: Option<Entry>) {
        self.known.insert(id, entry);
    }

    pub fn get(&self, id: &EntryId) -> Result<Option<&Entry>, Unread> {
        match self.known.get(id) {
            Some(entry) => Ok(entry.as_ref()),
            None if self.unread.contains(&id.0) => Err(Unread),
            None => Ok(None),
        }
    }

    /// The services that have defaults of their own or are exported, wildcards included.
    pub fn services(&self) -> Vec<&Service> {
        let mut services = Vec::new();
        for (EntryId(kind, service), entry) in &self.known {
            match (kind, entry) {
                (Kind::ServiceDefaults | Kind::ProxyDefaults, Some(_)) => services.push(service),
                (_, Some(Entry::Exports(exports))) => services.extend(exports.keys()),
                _ => {}
            }
        }
        services
    }

    pub fn is_http(&self, service: &Service) -> Requests {
        self.switch(service, Switch::Http)
    }

    pub fn is_permissive(&self, service: &Service) -> Requests {
        self.switch(service, Switch::Permissive)
    }

    /// The requests to the service's exposed paths, as far as its defaults were read.
    pub fn exposed(&self, service: &Service) -> Requests {
        for kind in [Kind::ServiceDefaults, Kind::ProxyDefaults] {
            if let Ok(Some(Entry::Defaults { exposed, .. })) = self.get(&kind.of(service))
                && !exposed.is_empty()
            {
                let requests =
                    exposed.iter().filter_map(|it| PathTest::Exact(it.clone()).literally());
                return Requests::union_of(requests);
            }
        }
        Requests::none()
    }

    /// The service's own service-defaults entry decides, else proxy-defaults. Unset, the switch is
    /// off.
    fn switch(&self, service: &Service, switch: Switch) -> Requests {
        let statement = match switch {
            Switch::Http => "speaks HTTP",
            Switch::Permissive => "takes connections without mTLS",
        };
        for kind in [Kind::ServiceDefaults, Kind::ProxyDefaults] {
            match self.get(&kind.of(service)) {
                Err(Unread) if kind == Kind::ServiceDefaults && service.is_wildcard() => {}
                Err(Unread) => {
                    return Requests::unread(format!(
                        "{service} {statement} by its {}",
                        kind.name()
                    ));
                }
                Ok(Some(Entry::Defaults { is_http, is_permissive, .. })) => {
                    let setting = match switch {
                        Switch::Http => is_http,
                        Switch::Permissive => is_permissive,
                    };
                    if let Some(is_on) = setting {
                        return Requests::when(*is_on);
                    }
                }
                Ok(_) => {}
            }
        }
        Requests::none()
    }

    /// The members of a sameness group of the partition that `place` is in.
    pub fn members(&self, group: &str, place: &Service) -> Result<Vec<&Origin>, Unread> {
        match self.get(&Kind::SamenessGroup.of(&place.renamed(group)))? {
            Some(Entry::Members(members)) => Ok(members.iter().collect()),
            _ => Ok(Vec::new()),
        }
    }

    /// Replaces a sameness group by its members, if any are known. Any other origin stays as it is.
    pub fn spell_out(&self, origin: &Origin, place: &Service) -> Vec<Origin> {
        if let Origin::Group(group) = origin
            && let Ok(members) = self.members(group, place)
            && !members.is_empty()
        {
            return members.into_iter().cloned().collect();
        }
        vec![origin.clone()]
    }

    /// The peers and partitions that it is known to be exported to.
    pub fn consumers(&self, service: &Service) -> BTreeSet<Origin> {
        let Ok(Some(Entry::Exports(exports))) = self.get(&Kind::Exports.of(service)) else {
            return BTreeSet::new();
        };
        let named =
            service.folded().patterns().into_iter().filter_map(|it| exports.get(&it)).flatten();
        named.flat_map(|origin| self.spell_out(origin, service)).collect()
    }
}

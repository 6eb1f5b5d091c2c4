use std::borrow::Cow;
use std::collections::HashSet;

use guildhall_domain::Platform;
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, IgnoredAny};
use serde_json::{Map, Value};

use crate::platforms::{bridge, one_of};
use crate::{BotAccount, Descriptor, PLATFORMS, RoomEntry};

/// Bot accounts, and who may talk to them.
#[derive(Debug, Clone, Default)]
pub struct Channels {
    pub(crate) bots: Vec<BotAccount>,
    pub(crate) bridged: Vec<&'static Descriptor>,
    pub(crate) platform_rooms: IndexMap<&'static str, IndexMap<String, RoomEntry>>,
}

impl Channels {
    /// The built-in platforms, and then the bridged ones that this config declares.
    pub fn platforms(&self) -> impl Iterator<Item = &'static Descriptor> {
        PLATFORMS.iter().chain(&self.bridged).copied()
    }

    pub fn platform(&self, name: &str) -> Option<&'static Descriptor> {
        Descriptor::of(name).or_else(|| self.bridged.iter().copied().find(|platform| platform.name == name))
    }

    /// The platforms' names for a message, such as "a, b or c".
    pub fn platform_names(&self) -> String {
        one_of(self.platforms().map(|platform| platform.name))
    }

    /// Whether messages can come from here: it is a chat platform, or the API.
    pub fn is_source(&self, name: &str) -> bool {
        name == Platform::API || self.platform(name).is_some()
    }

    /// The names of all that a message can come from.
    pub fn source_names(&self) -> String {
        one_of(self.platforms().map(|platform| platform.name).chain([Platform::API]))
    }

    /// Every account, disabled ones too: by platform, and then in file order.
    pub fn accounts(&self) -> &[BotAccount] {
        &self.bots
    }

    pub fn accounts_on<'a>(&'a self, platform: &str) -> impl Iterator<Item = &'a BotAccount> + Clone {
        self.bots.iter().filter(move |account| account.platform.name == platform)
    }

    pub fn account(&self, platform: &str, id: &str) -> Option<&BotAccount> {
        self.accounts_on(platform).find(|account| account.id == id)
    }

    /// The rooms that a platform's own section lists. An account that lists any rooms of its own gets none of these.
    pub fn platform_rooms(&self, platform: &str) -> Option<&IndexMap<String, RoomEntry>> {
        self.platform_rooms.get(platform)
    }

    /// One account for each map of rooms: accounts that inherit their platform's map share it.
    pub fn accounts_with_distinct_rooms(&self) -> impl Iterator<Item = &BotAccount> {
        let mut seen = HashSet::new();
        self.bots.iter().filter(move |account| seen.insert(account.rooms_path()))
    }

    /// Every room entry once, each before those inside it.
    pub fn room_entries(&self) -> impl Iterator<Item = &RoomEntry> {
        self.accounts_with_distinct_rooms().flat_map(BotAccount::room_entries)
    }
}

/// It starts empty. [`Document::parse`](crate::Document::parse) fills it, so that each error has its account's path.
impl<'de> Deserialize<'de> for Channels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self::default())
    }
}

/// One key for each built-in platform, with the schema that its descriptor gives. Any other key is a bridged one.
impl JsonSchema for Channels {
    fn schema_name() -> Cow<'static, str> {
        "Channels".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut bridged = (bridge::DESCRIPTOR.schema)(generator);
        bridged.insert("description".to_owned(), "The bots of a platform that a bridge serves.".into());
        let brands = PLATFORMS.iter().flat_map(|platform| platform.brands().map(move |brand| (platform, brand)));
        let sections = brands.map(|(platform, (name, title))| {
            let mut section = (platform.schema)(generator);
            section.insert("description".to_owned(), format!("{title} bots.").into());
            (name.to_owned(), section.to_value())
        });
        json_schema!({
            "description": "Bot accounts, and who may talk to them.",
            "type": "object",
            "properties": sections.collect::<Map<String, Value>>(),
            "additionalProperties": bridged,
        })
    }
}

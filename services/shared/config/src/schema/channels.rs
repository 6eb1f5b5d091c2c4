use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, Deserializer, IgnoredAny};
use serde_json::{Map, Value};

use crate::{BotAccount, PLATFORMS, RoomEntry};

/// Bot accounts, and who may talk to them.
#[derive(Debug, Clone, Default)]
pub struct Channels {
    pub(crate) bots: Vec<BotAccount>,
    pub(crate) platform_rooms: IndexMap<&'static str, IndexMap<String, RoomEntry>>,
}

impl Channels {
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

/// One key for each platform, with the schema that its descriptor gives.
impl JsonSchema for Channels {
    fn schema_name() -> Cow<'static, str> {
        "Channels".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let sections = PLATFORMS.iter().map(|platform| {
            let mut section = (platform.schema)(generator);
            section.insert("description".to_owned(), format!("{} bots.", platform.title).into());
            (platform.name.to_owned(), section.to_value())
        });
        json_schema!({
            "description": "Bot accounts, and who may talk to them.",
            "type": "object",
            "properties": sections.collect::<Map<String, Value>>(),
            "additionalProperties": false,
        })
    }
}

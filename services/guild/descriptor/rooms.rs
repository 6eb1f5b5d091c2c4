//! `guild.rooms`: a map from a platform's name to the guild's rooms there.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Map;

use crate::{Descriptor, PLATFORMS};

/// In the order of [`PLATFORMS`], however the file orders them.
#[derive(Debug, Clone, Default)]
pub struct GuildPlatforms(IndexMap<&'static str, GuildRooms>);

/// The guild's rooms on one platform.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GuildRooms {
    /// The bot account that speaks for the guild.
    pub account_id: String,
    /// The room where articles are submitted.
    pub submissions: String,
    /// The room where stories are submitted.
    pub fiction: Option<String>,
    /// The room where publications are announced.
    pub announcements: Option<String>,
}

impl GuildPlatforms {
    /// Each platform that has rooms, by its name.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &GuildRooms)> {
        self.0.iter().map(|(platform, rooms)| (*platform, rooms))
    }

    pub fn on(&self, platform: &str) -> Option<&GuildRooms> {
        self.0.get(platform)
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|platform, _| keep(platform));
    }
}

impl<'de> Deserialize<'de> for GuildPlatforms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut written = IndexMap::<String, Option<GuildRooms>>::deserialize(deserializer)?;
        let known = PLATFORMS.iter().filter_map(|it| Some((it.name, written.swap_remove(it.name)??))).collect();
        match written.keys().next() {
            Some(name) => Err(D::Error::custom(format!("{name:?} is not a platform; write {}", Descriptor::names()))),
            None => Ok(Self(known)),
        }
    }
}

/// Each platform is a key of its own, so that an editor offers the names and a misspelt one is reported.
impl JsonSchema for GuildPlatforms {
    fn schema_name() -> Cow<'static, str> {
        "GuildPlatforms".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let property = |platform: &&Descriptor| {
            let mut schema = generator.subschema_for::<Option<GuildRooms>>();
            schema.insert("description".into(), format!("{} {}s.", platform.title, platform.room_word()).into());
            (platform.name.to_owned(), schema.to_value())
        };
        let properties: Map<_, _> = PLATFORMS.iter().map(property).collect();
        json_schema!({
            "description": "The guild's rooms on each platform.",
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{Document, Env};

    fn platforms(rooms: &str) -> Result<Vec<&'static str>, String> {
        let rooms = rooms.replace("ROOMS", "{accountId: 'herald', submissions: '1'}");
        let text = format!("{{agents: {{list: [{{id: 'herald'}}]}}, guild: {{rooms: {{{rooms}}}}}}}");
        let document = Document::parse(&text, &Env::default());
        let guild = document.map_err(|errors| errors.to_string())?.config.guild.unwrap();
        Ok(guild.rooms.iter().map(|(platform, _)| platform).collect())
    }

    #[test]
    fn platforms_keep_their_own_order_and_a_misspelt_one_is_reported() {
        assert_eq!(platforms("slack: ROOMS, telegram: null, discord: ROOMS"), Ok(vec!["discord", "slack"]));
        let error = platforms("discrod: ROOMS").unwrap_err();
        assert!(error.contains("discrod") && error.contains("discord"), "{error}");
    }
}

//! The teams that a home can start from. They are built into the binary.

use guildhall_config::{Config, parse_json5};
use guildhall_text::{Language, say};
use include_dir::{Dir, include_dir};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// What a home gets when nobody has chosen.
pub const DEFAULT: &str = "solo";
/// In the order in which they are offered.
pub const NAMES: [&str; 6] = [DEFAULT, "team", "brief", "weekly", "autonomous", "guild"];

const CONFIG: &str = "guildhall.json5";
const ENV: &str = "env";
/// A template that has this gets the host's zone in its place.
const ZONE: &str = "userTimezone: \"UTC\"";

#[derive(Clone, Copy)]
pub struct Template {
    pub name: &'static str,
    folder: &'static Dir<'static>,
}

impl Template {
    pub fn named(name: &str) -> Option<Self> {
        let name = NAMES.into_iter().find(|known| *known == name)?;
        Some(Self { name, folder: TEMPLATES.get_dir(name)? })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().filter_map(Self::named)
    }

    /// The template whose config this still is, word for word.
    pub fn of_untouched(config: &str, zone: &str) -> Option<Self> {
        Self::all().find(|template| [template.text(CONFIG), &template.config_in(zone)].contains(&config))
    }

    /// Whether a config has all of its agents, so that a set-up which is run again finds this step done.
    pub fn is_base_of(self, config: &Config) -> bool {
        let written = parse_json5(self.text(CONFIG)).unwrap_or_default();
        let mut agents = written["agents"]["list"].as_array().into_iter().flatten();
        agents.all(|agent| agent["id"].as_str().is_some_and(|id| config.agent(id).is_some()))
    }

    pub fn summary(self, language: Language) -> String {
        match self.name {
            "team" => say!(language, "template-team"),
            "brief" => say!(language, "template-brief"),
            "weekly" => say!(language, "template-weekly"),
            "autonomous" => say!(language, "template-autonomous"),
            "guild" => say!(language, "template-guild"),
            _ => say!(language, "template-solo"),
        }
    }

    /// What a team from this template needs beyond the steps of set-up.
    pub fn sequel(self, language: Language) -> Option<String> {
        match self.name {
            "brief" => Some(say!(language, "sequel-brief")),
            "weekly" => Some(say!(language, "sequel-weekly")),
            "autonomous" => Some(say!(language, "sequel-autonomous")),
            "guild" => Some(say!(language, "sequel-guild")),
            _ => None,
        }
    }

    /// Its config, in this computer's time zone.
    pub fn config(self) -> String {
        self.config_in(jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC"))
    }

    /// Its lines for `.env`.
    pub fn env(self) -> &'static str {
        self.text(ENV)
    }

    /// Its workspaces and workflows: each file's path in the home, and its text.
    pub fn files(self) -> Vec<(String, String)> {
        let (mut files, mut folders) = (Vec::new(), self.folder.dirs().collect::<Vec<_>>());
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            files.extend(folder.files().filter_map(|file| {
                Some((file.path().strip_prefix(self.name).ok()?.to_str()?.to_owned(), file.contents_utf8()?.to_owned()))
            }));
        }
        files
    }

    fn config_in(self, zone: &str) -> String {
        self.text(CONFIG).replace(ZONE, &ZONE.replace("UTC", zone))
    }

    fn text(self, name: &str) -> &'static str {
        self.folder.get_file(self.folder.path().join(name)).and_then(|file| file.contents_utf8()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_folder_is_offered_and_is_known_again_in_any_zone() {
        assert_eq!(Template::all().count(), TEMPLATES.dirs().count());
        for template in Template::all() {
            let text = template.config_in("Asia/Seoul");
            assert_eq!(Template::of_untouched(&text, "Asia/Seoul").map(|it| it.name), Some(template.name));
            assert!(Template::of_untouched(&format!("{text}// mine"), "Asia/Seoul").is_none());
        }
    }
}

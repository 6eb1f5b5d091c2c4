//! Skills: folders with a SKILL.md, which the prompt names and the agent reads when it needs one.

mod gates;
mod manifest;
mod triggers;
pub mod trust;
mod version;
pub mod workshop;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::memory::SkillState;
use moka::sync::Cache;

use crate::{Error, View};
use guildhall_workspace::{Kind, Stamp};
use manifest::Manifest;
pub use triggers::triggered;

const MANIFEST: &str = "SKILL.md";
const MAX_SKILLS: usize = 1000;
const MAX_CACHED: u64 = 4096;
/// How long a program that was installed or removed can go unnoticed.
const CACHE_TIME: Duration = Duration::from_secs(5);

/// A skill's folder, as one agent has it.
#[derive(Debug, Clone)]
pub struct LocalSkill {
    /// As the agent writes it.
    pub path: String,
    pub base_dir: PathBuf,
    pub manifest: Arc<Manifest>,
    pub triggers: Vec<String>,
    pub state: SkillState,
    pub problem: String,
}

impl LocalSkill {
    pub fn instructions(&self) -> String {
        self.manifest.body.replace("{baseDir}", &self.base_dir.to_string_lossy())
    }

    fn turn_off(&mut self, problem: String) {
        (self.state, self.problem) = (SkillState::Off, problem);
    }
}

/// Saves each turn from parsing every SKILL.md. An edit still shows at once, because it changes the file's stamp.
pub struct SkillCache(Cache<PathBuf, Arc<Cached>>);

struct Cached {
    skill: LocalSkill,
    /// The stamp of its SKILL.md, and the config's version.
    key: (Stamp, u64),
}

impl Default for SkillCache {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(MAX_CACHED).time_to_live(CACHE_TIME).build())
    }
}

/// The agent's skills as they are now, with no cache.
pub fn all(view: &View) -> Vec<LocalSkill> {
    find(view, |path, base_dir, _| read(view, path, base_dir))
}

impl SkillCache {
    pub fn find(&self, view: &View) -> Vec<LocalSkill> {
        find(view, |path, base_dir, stamp| {
            let key = (stamp, view.snapshot.version);
            if let Some(cached) = self.0.get(&base_dir).filter(|cached| cached.key == key) {
                return LocalSkill { path, ..cached.skill.clone() };
            }
            let skill = read(view, path, base_dir.clone());
            if stamp.settled().is_some() {
                self.0.insert(base_dir, Arc::new(Cached { skill: skill.clone(), key }));
            }
            skill
        })
    }
}

/// The skills that the agent can't use are listed too, with the reason. `load` is given the stamp of a SKILL.md.
fn find(view: &View, load: impl Fn(String, PathBuf, Stamp) -> LocalSkill) -> Vec<LocalSkill> {
    let mut skills = Vec::new();
    for dir in view.access.skill_dirs() {
        let names = match view.folder(&dir.name).and_then(|folder| folder.names().map_err(Error::at(&dir.name))) {
            Ok(names) => names,
            Err(error) if error.is_missing() => continue,
            Err(error) => {
                skills.push(broken(dir.name.to_string_lossy().into_owned(), dir.path.clone(), error.reason()));
                continue;
            }
        };
        for name in names.iter().filter(|name| !name.starts_with('.')).take(MAX_SKILLS) {
            let (path, base_dir) = (format!("{}/{name}", dir.name.display()), dir.path.join(name));
            match view.entry(format!("{path}/{MANIFEST}")) {
                Ok(entry) => skills.push(load(path, base_dir, entry.stamp)),
                Err(_) if view.entry(&path).is_ok_and(|entry| entry.kind == Kind::File) => {}
                Err(error) => skills.push(broken(path, base_dir, format!("{MANIFEST} {}", error.reason()))),
            }
        }
    }
    apply_config(view, &mut skills);
    skills
}

fn read(view: &View, path: String, base_dir: PathBuf) -> LocalSkill {
    let text = view.read_text(format!("{path}/{MANIFEST}")).map_err(|error| format!("{MANIFEST} {}", error.reason()));
    let manifest = match text.and_then(|text| manifest::parse(&text, folder_name(&path)).map_err(|it| it.to_string())) {
        Ok(manifest) => manifest,
        Err(problem) => return broken(path, base_dir, problem),
    };
    let (state, problem) = match gates::unmet(&manifest, &view.snapshot) {
        Some(problem) => (SkillState::Gated, problem),
        None => (SkillState::Ready, String::new()),
    };
    let configured = view.config().skills.entries.get(&manifest.name).into_iter().flat_map(|entry| &entry.triggers);
    let triggers = manifest.triggers.iter().chain(configured).cloned().collect();
    LocalSkill { path, base_dir, manifest: manifest.into(), triggers, state, problem }
}

fn broken(path: String, base_dir: PathBuf, problem: String) -> LocalSkill {
    let manifest = Manifest { name: folder_name(&path).to_owned(), ..Manifest::default() }.into();
    LocalSkill { path, base_dir, manifest, triggers: Vec::new(), state: SkillState::Broken, problem }
}

fn folder_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The names that the agent is limited to, if it is.
pub fn listed(view: &View) -> Option<&Vec<String>> {
    view.agent().skills.as_ref().or(view.config().agents.defaults.skills.as_ref())
}

fn apply_config(view: &View, skills: &mut [LocalSkill]) {
    let mut first_of_name: HashMap<String, String> = HashMap::new();
    for skill in skills.iter_mut().filter(|skill| skill.state != SkillState::Broken) {
        let name = skill.manifest.name.clone();
        let first = first_of_name.entry(name.clone()).or_insert_with(|| skill.path.clone());
        if *first != skill.path {
            skill.turn_off(format!("has the same name as {first}, which is used"));
        } else if listed(view).is_some_and(|names| !names.contains(&name)) {
            skill.turn_off("is not in the agent's `skills` list".to_owned());
        } else if view.config().skills.entries.get(&name).is_some_and(|entry| entry.enabled == Some(false)) {
            skill.turn_off(format!("is turned off by skills.entries.{name}.enabled"));
        }
    }
}

/// The skill with this name, or with this file in it.
pub fn get(view: &View, name_or_file: &str) -> Result<LocalSkill, Error> {
    let skills = all(view);
    let file = view.locate(name_or_file).unwrap_or_default();
    let matching =
        skills.iter().filter(|skill| skill.manifest.name == name_or_file || file.starts_with(&skill.base_dir));
    matching.min_by_key(|skill| skill.state == SkillState::Broken).cloned().ok_or_else(|| {
        let fix = match guildhall_config::nearest(name_or_file, skills.iter().map(|skill| &skill.manifest.name)) {
            Some(name) => format!("did you mean {name:?}?"),
            None => "`guildhall skills list` shows those that it has".to_owned(),
        };
        Error::NotFound(format!("{} has no skill {name_or_file:?}; {fix}", view.agent().id))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    fn add(team: &Team, folder: &str, openclaw: &str) {
        let text = format!("---\ndescription: d\nmetadata: {{ openclaw: {{ {openclaw} }} }}\n---\nRun {{baseDir}}/go.");
        team.write(&format!("{folder}/SKILL.md"), text);
    }

    fn states(team: &Team) -> Vec<(String, SkillState)> {
        all(&team.view("room:discord:1")).into_iter().map(|skill| (skill.path, skill.state)).collect()
    }

    #[test]
    fn a_skill_is_gated_on_programs_variables_config_and_system() {
        let team = Team::new(
            "memory: { archiveAfterDays: 0, embeddings: 'off' }, skills: { entries: { s: { apiKey: '${K}' } } }",
        );
        for (openclaw, state) in [
            (
                "requires: { bins: [sh], anyBins: [absent, sh], env: [SET_KEY], config: [memory.embeddings] }",
                SkillState::Ready,
            ),
            ("requires: { bins: [sh, absent] }", SkillState::Gated),
            ("requires: { anyBins: [absent] }", SkillState::Gated),
            ("requires: { env: [UNSET_KEY] }", SkillState::Gated),
            ("requires: { env: [UNSET_KEY] }, primaryEnv: UNSET_KEY", SkillState::Ready),
            ("requires: { config: [memory.archiveAfterDays] }", SkillState::Gated),
            ("requires: { bins: [absent] }, always: true", SkillState::Ready),
            ("os: [win32]", SkillState::Gated),
        ] {
            add(&team, "skills/s", openclaw);
            assert_eq!(states(&team), [("skills/s".to_owned(), state)], "{openclaw}");
        }
    }

    #[test]
    fn the_config_chooses_and_the_workspace_wins_over_the_team() {
        let keys = "skills: { load: { extraDirs: ['team'] }, entries: { c: { enabled: false } } }";
        let team = Team::with_defaults("skills: ['a', 'c', 'd']", keys);
        for folder in ["skills/a", "skills/b", "skills/c", "../../team/a", "../../team/d"] {
            add(&team, folder, "");
        }
        team.write("skills/README.md", "not a skill");
        team.write("skills/empty/notes.md", "no SKILL.md");
        let expected = [
            ("skills/a", SkillState::Ready),
            ("skills/b", SkillState::Off),
            ("skills/c", SkillState::Off),
            ("skills/empty", SkillState::Broken),
            ("shared/skills-1/a", SkillState::Off),
            ("shared/skills-1/d", SkillState::Ready),
        ];
        assert_eq!(states(&team), expected.map(|(path, state)| (path.to_owned(), state)));
        let script = team.home.root().join("team/d/go");
        let by_file = get(&team.view("owner"), script.to_str().unwrap()).unwrap();
        assert_eq!(by_file.instructions(), format!("Run {}.", script.display()));
    }
}

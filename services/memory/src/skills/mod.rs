//! Skills: folders with a SKILL.md, which the prompt names and the agent reads when it needs one.

mod frontmatter;
mod gates;
pub mod install;
pub mod listing;
pub mod manifest;
pub mod needs;
pub mod readiness;
pub mod sandbox;
mod triggers;
pub mod trust;
pub mod version;
pub mod workshop;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use guildhall_policy::ToolPolicy;
use guildhall_proto::memory::SkillState;
use moka::sync::Cache;

use crate::{Error, View};
use guildhall_workspace::{FileError, Folder, Kind, Stamp};
use manifest::Manifest;
pub use triggers::triggered;

const MANIFEST: &str = "SKILL.md";
/// In one folder of skills. Every turn looks at each one's SKILL.md.
const MAX_SKILLS: usize = 10_000;
const MAX_CACHED_BYTES: u64 = 256 << 20;

/// A skill's folder, as one agent has it.
#[derive(Debug, Clone)]
pub struct LocalSkill {
    /// As the agent writes it.
    pub path: String,
    /// Its SKILL.md, in the letter case that it has.
    pub file: String,
    pub base_dir: PathBuf,
    pub manifest: Arc<Manifest>,
    pub triggers: Vec<String>,
    pub state: SkillState,
    pub problem: String,
    /// The words that a search finds it by.
    terms: Arc<OnceLock<HashSet<String>>>,
}

impl LocalSkill {
    fn new(view: &View, path: String, file: String, base_dir: PathBuf, manifest: Manifest) -> Self {
        let problem = gates::unmet(&manifest, &view.snapshot).into_iter().next().unwrap_or_default();
        let state = if problem.is_empty() { SkillState::Ready } else { SkillState::Gated };
        let configured = view.config().skills.entries.get(&manifest.name).into_iter().flat_map(|entry| &entry.triggers);
        let triggers = manifest.triggers.iter().chain(configured).cloned().collect();
        Self { path, file, base_dir, manifest: manifest.into(), triggers, state, problem, terms: Arc::default() }
    }

    pub fn manifest_path(&self) -> String {
        format!("{}/{}", self.path, self.file)
    }

    pub fn instructions(&self) -> String {
        self.manifest.body.replace("{baseDir}", &self.base_dir.to_string_lossy())
    }

    /// Skills are written for a shell that has the network and every key, so the model is told what differs here.
    pub fn advice(&self, view: &View) -> String {
        let Manifest { name, body, .. } = &*self.manifest;
        let has_commands = ["`", "{baseDir}", "scripts/", "curl "].iter().any(|sign| body.contains(sign));
        if !has_commands
            || self.state != SkillState::Ready
            || !ToolPolicy::new(view.config(), view.agent()).allows("exec")
        {
            return String::new();
        }
        format!(
            "\n\n[This skill's files are in {}. You can't change them, though its scripts may keep data there. Start a \
             script by its full path, with no `cd`, pipe or variable, so that it needs no approval. With any other \
             command from this skill, pass exec `skill: {name:?}`: that gives it the skill's hosts and keys.]",
            self.base_dir.display()
        )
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
        let bytes = |_: &PathBuf, cached: &Arc<Cached>| cached.skill.manifest.body.len() as u32 + 4096;
        Self(Cache::builder().max_capacity(MAX_CACHED_BYTES).weigher(bytes).build())
    }
}

/// The agent's skills as they are now, with no cache. Their programs are not looked for.
pub fn all(view: &View) -> Vec<LocalSkill> {
    find(view, |path, file, base_dir, _| read(view, path, file, base_dir))
}

impl SkillCache {
    pub fn find(&self, view: &View) -> Vec<LocalSkill> {
        find(view, |path, file, base_dir, stamp| {
            let key = (stamp, view.snapshot.version);
            // A variable can be set with no new version of the config, so a gated skill's gates are tried again.
            let holds = |it: &Arc<Cached>| {
                it.key == key
                    && (it.skill.state != SkillState::Gated
                        || !gates::unmet(&it.skill.manifest, &view.snapshot).is_empty())
            };
            if let Some(cached) = self.0.get(&base_dir).filter(holds) {
                return LocalSkill { path, ..cached.skill.clone() };
            }
            let skill = read(view, path, file, base_dir.clone());
            if stamp.settled().is_some() {
                self.0.insert(base_dir, Arc::new(Cached { skill: skill.clone(), key }));
            }
            skill
        })
    }
}

/// The skills that the agent can't use are listed too, with the reason. `load` is given the stamp of a SKILL.md.
fn find(view: &View, load: impl Fn(String, String, PathBuf, Stamp) -> LocalSkill) -> Vec<LocalSkill> {
    let mut skills = Vec::new();
    for dir in view.access.skill_dirs() {
        let shown = dir.name.to_string_lossy();
        let listed = view.folder(&dir.name).and_then(|it| Ok((it.names().map_err(Error::at(&dir.name))?, it)));
        let (mut names, folder) = match listed {
            Ok(listed) => listed,
            Err(error) if error.is_missing() => continue,
            Err(error) => {
                skills.push(broken(shown.into_owned(), dir.path.clone(), error.reason()));
                continue;
            }
        };
        names.retain(|name| !name.starts_with('.') && !name.contains(char::is_control));
        if let Some(first_left) = names.get(MAX_SKILLS) {
            let problem = format!("has over {MAX_SKILLS} skills, so none from {first_left} on is loaded; remove some");
            skills.push(broken(shown.to_string(), dir.path.clone(), problem));
        }
        for name in names.iter().take(MAX_SKILLS) {
            let (path, base_dir) = (format!("{shown}/{name}"), dir.path.join(name));
            match manifest_in(&folder, name.as_ref()) {
                Ok((file, stamp)) => skills.push(load(path, file, base_dir, stamp)),
                Err(_) if folder.entry(name.as_ref()).is_ok_and(|entry| entry.kind == Kind::File) => {}
                Err(why) => skills.push(broken(path, base_dir, format!("{MANIFEST} {why}"))),
            }
        }
    }
    apply_config(view, &mut skills);
    skills
}

/// The name and stamp of a folder's SKILL.md. Some are published as `skill.md`.
fn manifest_in(skills: &Folder, name: &Path) -> Result<(String, Stamp), FileError> {
    let stamped = |file: String| skills.entry(&name.join(&file)).map(|entry| (file, entry.stamp));
    stamped(MANIFEST.to_owned()).or_else(|error| {
        stamped(skills.folder(name)?.names()?.into_iter().find(|it| it.eq_ignore_ascii_case(MANIFEST)).ok_or(error)?)
    })
}

fn read(view: &View, path: String, file: String, base_dir: PathBuf) -> LocalSkill {
    let text = view.read_text(format!("{path}/{file}")).map_err(|error| format!("{MANIFEST} {}", error.reason()));
    match text.and_then(|text| manifest::parse(&text, folder_name(&path)).map_err(|it| it.to_string())) {
        Ok(manifest) => LocalSkill::new(view, path, file, base_dir, manifest),
        Err(problem) => broken(path, base_dir, problem),
    }
}

fn broken(path: String, base_dir: PathBuf, problem: String) -> LocalSkill {
    let manifest = Manifest { name: folder_name(&path).to_owned(), ..Manifest::default() }.into();
    let (file, state) = (MANIFEST.to_owned(), SkillState::Broken);
    LocalSkill { path, file, base_dir, manifest, triggers: Vec::new(), state, problem, terms: Arc::default() }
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
pub fn get(view: &View, skills: &[LocalSkill], name_or_file: &str) -> Result<LocalSkill, Error> {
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
    fn a_skill_is_gated_on_variables_config_and_system() {
        let team = Team::new(
            "memory: { archiveAfterDays: 0, embeddings: 'off' }, skills: { entries: { s: { apiKey: '${K}' } } }",
        );
        for (openclaw, state) in [
            ("requires: { env: [SET_KEY], config: [memory.embeddings, '~/.config/s.json'] }", SkillState::Ready),
            ("requires: { env: [UNSET_KEY] }", SkillState::Gated),
            ("requires: { env: [UNSET_KEY] }, primaryEnv: UNSET_KEY", SkillState::Ready),
            ("requires: { config: [memory.archiveAfterDays] }", SkillState::Gated),
            ("requires: { env: [UNSET_KEY] }, always: true", SkillState::Ready),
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
        let view = team.view("owner");
        let by_file = get(&view, &all(&view), script.to_str().unwrap()).unwrap();
        assert_eq!(by_file.instructions(), format!("Run {}.", script.display()));
    }
}

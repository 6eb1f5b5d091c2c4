//! Which files a turn may see. The prompt, the file tools, search and the sandbox all ask here.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use guildhall_config::{Agent, Config, Home, normalize};
use guildhall_domain::Audience;

use crate::audiences::AUDIENCES;
use crate::commands::{HOME, TEMP, commands_dir};
use crate::declared::{SHARED, shared_folders};
use crate::room::{ROOM_FOLDER, RoomAccess, room_dir};

/// The files that make an agent who it is, in prompt order. `USER.md` is for the owner alone.
pub const RULE_FILES: [&str; 5] = ["SOUL.md", "AGENTS.md", "IDENTITY.md", "USER.md", "TOOLS.md"];

const SKILLS: &str = "skills";
/// What only the memory service writes: the logs are append-only, and sharing a note needs approval.
const KEPT_BY_MEMORY: [&str; 2] = ["memory", "GROUP_MEMORY.md"];
/// What every audience reads from the workspace root, beside the rule files.
const FOR_ALL: [&str; 3] = ["GROUP_MEMORY.md", SKILLS, "public"];
const MAX_PATH_BYTES: usize = 1024;

/// What is to be done with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Read,
    Write,
}

/// A file, or a folder with all beneath it, that an audience may use. It need not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    /// Absolute.
    pub path: PathBuf,
    /// The same place as the agent writes it; empty for the audience's own folder.
    pub name: PathBuf,
    pub writable: bool,
}

/// Where a path leads: open `relative` beneath `root`, and follow no link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Located {
    pub root: PathBuf,
    /// Plain names only, or `.` for the root itself.
    pub relative: PathBuf,
}

impl Located {
    pub(crate) fn new(root: PathBuf, relative: &Path) -> Self {
        let relative = if relative.as_os_str().is_empty() { Path::new(".") } else { relative };
        Self { root, relative: relative.to_owned() }
    }

    /// The absolute path.
    pub fn path(&self) -> PathBuf {
        self.root.join(&self.relative).components().collect()
    }
}

/// Why a path can't be used, in words for the model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is outside the workspace; use a path inside it")]
    Outside(String),
    #[error("{0} belongs to other conversations and can't be used in this one")]
    OtherAudience(String),
    #[error("{0} is one of the agent's own rules or skills; only a person can change it")]
    RuleFile(String),
    #[error("{0} can only be added to, with memory_write")]
    AppendOnly(String),
    #[error("{0} is read-only in this conversation; write somewhere else")]
    ReadOnly(String),
    #[error("{0} is in the commands' own home or temporary folder; change it with exec, or write in the workspace")]
    KeptByCommands(String),
    #[error("a path has at most {MAX_PATH_BYTES} bytes and no control characters")]
    Malformed,
}

/// One agent's files, as one audience sees them.
#[derive(Debug, Clone)]
pub struct Access {
    team_home: PathBuf,
    workspace: PathBuf,
    own_dir: PathBuf,
    commands_dir: PathBuf,
    room_dir: Option<PathBuf>,
    /// Names of the rule files and `skills`.
    rules: Vec<PathBuf>,
    shared: Vec<Grant>,
    /// The folders that hold skills, the workspace's first.
    skill_dirs: Vec<Grant>,
}

impl Access {
    pub fn new(home: &Home, config: &Config, agent: &Agent, audience: &Audience) -> Self {
        let workspace = home.workspace(agent);
        let own_dir = match audience {
            Audience::Owner => workspace.clone(),
            other => workspace.join(AUDIENCES).join(other.folder()),
        };
        let rules = RULE_FILES.into_iter().chain([SKILLS]).chain(config.rule_files(agent));
        let own_skills = Grant { path: workspace.join(SKILLS), name: SKILLS.into(), writable: false };
        let extra_skills = config.skills.load.extra_dirs.iter().zip(1..).map(|(folder, number)| Grant {
            path: home.root().join(folder),
            name: Path::new(SHARED).join(format!("{SKILLS}-{number}")),
            writable: false,
        });
        let skill_dirs = [own_skills].into_iter().chain(extra_skills.clone()).collect();
        let shared = shared_folders(config, agent, audience).map(|(name, folder)| Grant {
            path: home.root().join(&folder.path),
            name,
            writable: folder.writable,
        });
        let room = RoomAccess::of(config, agent, audience).map(|access| Grant {
            path: room_dir(home, audience),
            name: ROOM_FOLDER.into(),
            writable: access == RoomAccess::ReadAndWrite,
        });
        let room_dir = room.as_ref().map(|room| room.path.clone());
        let shared = extra_skills.chain(shared).chain(room).collect();
        let rules = rules.filter_map(|name| normalize(Path::new(name))).collect();
        let commands_dir = commands_dir(&workspace, audience);
        Self {
            team_home: home.root().to_owned(),
            workspace,
            own_dir,
            commands_dir,
            room_dir,
            rules,
            shared,
            skill_dirs,
        }
    }

    /// The agent's workspace, which is the first owner's own folder.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Where this audience's notes and files go. It may not exist yet.
    pub fn own_dir(&self) -> &Path {
        &self.own_dir
    }

    /// Where commands keep things between calls, for this agent and audience alone. It may not exist yet.
    pub fn commands_dir(&self) -> &Path {
        &self.commands_dir
    }

    /// The home of commands, which lasts.
    pub fn home_dir(&self) -> PathBuf {
        self.commands_dir.join(HOME)
    }

    /// The temporary folder of commands.
    pub fn temp_dir(&self) -> PathBuf {
        self.commands_dir.join(TEMP)
    }

    /// The folder that this audience's agents share, if this one has it. It may not exist yet.
    pub fn room_dir(&self) -> Option<&Path> {
        self.room_dir.as_deref()
    }

    /// Whether a name lies in a folder that the config declares, which other audiences may have too.
    pub fn is_in_declared_folder(&self, name: &Path) -> bool {
        self.shared.iter().any(|grant| name.starts_with(&grant.name) && self.room_dir() != Some(&grant.path))
    }

    /// A path in its simplest form, as the agent would write it, or `None` if it leads outside.
    pub fn name_of(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        normalize(&self.as_written(path.as_ref()))
    }

    /// The folders that hold skills. Of two skills with one name, the earlier folder's is used.
    pub fn skill_dirs(&self) -> &[Grant] {
        &self.skill_dirs
    }

    /// The folder of the skill whose SKILL.md this is. That name may be in any letter case.
    pub fn skill_of(&self, file: &Located) -> Option<PathBuf> {
        let path = file.path();
        let folder =
            path.parent().filter(|_| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case("SKILL.md")))?;
        self.skill_dirs.iter().any(|skills| folder.parent() == Some(&skills.path)).then(|| folder.to_owned())
    }

    /// A file's text as the model should read it: in a skill's SKILL.md, `{baseDir}` becomes that skill's folder.
    pub fn fill_base_dir(&self, file: &Located, text: String) -> String {
        match self.skill_of(file) {
            Some(folder) => text.replace("{baseDir}", &folder.to_string_lossy()),
            None => text,
        }
    }

    /// Where a path that the agent wrote leads. This looks at no file, so the caller must refuse
    /// links: one could lead from the owner's folder into `audiences/`, or to a rule file.
    pub fn resolve(&self, path: impl AsRef<Path>, mode: Mode) -> Result<Located, Refusal> {
        let path = path.as_ref();
        let shown = path.to_string_lossy().into_owned();
        check_form(path)?;
        let Some(name) = self.name_of(path) else {
            return Err(Refusal::Outside(shown));
        };
        if is_within(&name, Path::new(AUDIENCES)) {
            return Err(Refusal::OtherAudience(shown));
        }
        if mode == Mode::Write && self.is_rule(&name) {
            return Err(Refusal::RuleFile(shown));
        }
        if mode == Mode::Write && is_kept_by_memory(&name) {
            return Err(Refusal::AppendOnly(shown));
        }
        let shared = self.shared_grants().find_map(|grant| Some((name.strip_prefix(&grant.name).ok()?, grant)));
        match shared {
            None => Ok(Located::new(self.own_dir.clone(), &name)),
            Some((_, grant)) if mode == Mode::Write && !grant.writable => Err(Refusal::ReadOnly(shown)),
            Some((rest, grant)) if rest.as_os_str().is_empty() && !name.starts_with(SHARED) => {
                Ok(Located::new(self.workspace.clone(), &grant.name))
            }
            Some((rest, grant)) => Ok(Located::new(grant.path, rest)),
        }
    }

    /// All that this audience may use, as a list for the sandbox, which can allow a path but can't deny one.
    ///
    /// A folder that holds a rule file or the daily logs is listed as its present entries, without links. The
    /// workspace root is never listed whole, even to read, because it holds `audiences/`.
    pub fn grants(&self) -> Vec<Grant> {
        let own = Grant { path: self.own_dir.clone(), name: PathBuf::new(), writable: true };
        let mut grants = Vec::new();
        if !self.is_owner() {
            grants.push(Grant { writable: false, ..own.clone() });
        }
        self.grant_around_rules(own, &mut grants);
        for grant in self.shared_grants() {
            self.grant_around_rules(grant, &mut grants);
        }
        grants
    }

    /// An absolute path into one of this audience's places, as the agent would write it. Any other is unchanged.
    fn as_written(&self, path: &Path) -> PathBuf {
        if path.is_relative() {
            return path.to_owned();
        }
        let own = path.strip_prefix(&self.own_dir).ok().map(Path::to_owned);
        let shared =
            || self.shared_grants().find_map(|grant| Some(grant.name.join(path.strip_prefix(&grant.path).ok()?)));
        own.or_else(shared).unwrap_or_else(|| path.to_owned())
    }

    /// Whether an absolute path lies in the team's home or this workspace.
    pub(crate) fn is_the_teams(&self, path: &Path) -> bool {
        path.starts_with(&self.team_home) || path.starts_with(&self.workspace)
    }

    fn is_owner(&self) -> bool {
        self.own_dir == self.workspace
    }

    fn is_rule(&self, name: &Path) -> bool {
        self.rules.iter().any(|rule| is_within(name, rule))
    }

    /// What the audience sees beyond its own folder.
    fn shared_grants(&self) -> impl Iterator<Item = Grant> {
        let rules = self.rules.iter().map(PathBuf::as_path).filter(|rule| {
            !is_within(rule, Path::new("USER.md"))
                && *rule != Path::new(SKILLS)
                && !self.shared.iter().any(|folder| rule.starts_with(&folder.name))
        });
        let from_root = FOR_ALL.iter().map(Path::new).chain(rules).filter(|_| !self.is_owner());
        self.shared.iter().cloned().chain(from_root.map(|name| Grant {
            path: self.workspace.join(name),
            name: name.to_owned(),
            writable: false,
        }))
    }

    fn grant_around_rules(&self, grant: Grant, grants: &mut Vec<Grant>) {
        if !grant.writable || self.is_rule(&grant.name) || is_kept_by_memory(&grant.name) {
            return grants.push(Grant { writable: false, ..grant });
        }
        if !self.rules.iter().any(|rule| is_within(rule, &grant.name)) {
            return grants.push(grant);
        }
        let mut entries: Vec<_> = std::fs::read_dir(&grant.path).into_iter().flatten().flatten().collect();
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let name = grant.name.join(entry.file_name());
            let is_link = entry.file_type().map_or(true, |kind| kind.is_symlink());
            if !is_link && !is_within(&name, Path::new(AUDIENCES)) {
                self.grant_around_rules(Grant { path: entry.path(), name, writable: true }, grants);
            }
        }
    }
}

/// What a confined MCP server must not reach on an agent's behalf: secrets, workspaces, rules and guarded numbers.
pub fn hidden_from_servers(home: &Home, config: &Config) -> Vec<PathBuf> {
    let mut paths = vec![home.root().to_owned()];
    for agent in &config.agents.list {
        let access = Access::new(home, config, agent, &Audience::Owner);
        let guarded = config.tools.guarded_numbers.iter().chain(&agent.tools.guarded_numbers);
        let files = guarded.map(|guard| guard.file.as_str()).chain(config.rule_files(agent));
        paths.extend(files.filter_map(|file| Some(access.resolve(file, Mode::Read).ok()?.path())));
        paths.extend(access.skill_dirs().iter().map(|skills| skills.path.clone()));
        paths.push(access.workspace().to_owned());
    }
    paths
}

pub(crate) fn check_form(path: &Path) -> Result<(), Refusal> {
    let text = path.to_string_lossy();
    if text.len() > MAX_PATH_BYTES || text.contains(char::is_control) { Err(Refusal::Malformed) } else { Ok(()) }
}

fn is_kept_by_memory(name: &Path) -> bool {
    KEPT_BY_MEMORY.iter().any(|kept| is_within(name, Path::new(kept)))
}

/// Compares as the most lenient file system does: in any letter case and Unicode form.
pub fn is_within(name: &Path, folder: &Path) -> bool {
    let fold = |path: &Path| match path.to_string_lossy() {
        text if text.is_ascii() => text.to_ascii_uppercase(),
        text => text.nfkd().collect::<String>().to_uppercase(),
    };
    Path::new(&fold(name)).starts_with(fold(folder))
}

//! What a skill needs in order to run, read from its frontmatter, the commands in its instructions, and its scripts.
//!
//! Nothing is run to find this out, so it is a good guess and no proof. It never grants anything by itself.

pub mod hosts;
pub mod packages;
mod shell;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use guildhall_proto::memory::SkillFile;
use regex::Regex;

use super::LocalSkill;
use super::manifest::Manifest;
use super::version::Files;
use crate::View;

/// A larger one is a bundle or data.
const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Of each kind.
const MAX_NAMES: usize = 100;
/// Folders whose scripts the skill does not run.
const ASIDE: [&str; 9] =
    ["node_modules", "test", "tests", "__tests__", "examples", "assets", "templates", "references", ".venv"];
/// In code that does not say what it is, only a line that starts one of these is taken for a command.
const LAUNCHERS: [&str; 12] =
    ["curl", "wget", "python", "python3", "node", "npx", "uv", "uvx", "pip", "npm", "bash", "jq"];

type Pattern = LazyLock<Option<Regex>>;

/// A key that code reads from the environment.
static KEY_READ: Pattern = LazyLock::new(|| {
    let read = r#"(?:environ(?:\.get)?[\[(] *["']|getenv\( *["']|process\.env(?:\.|\[["'])|\$\{?)"#;
    Regex::new(&format!("{read}([A-Z][A-Z0-9_]{{0,60}}_(?:KEY|TOKEN|SECRET|PASSWORD))(?-u:\\b)")).ok()
});

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub scripts: Vec<String>,
    /// Beside those that it declares.
    pub programs: BTreeSet<String>,
    /// Programs, each with a command that installs it.
    pub installers: Vec<(String, String)>,
    pub python_modules: BTreeSet<String>,
    /// Packages that a script lists for `uv run` to fetch.
    pub fetched_by_uv: BTreeSet<String>,
    pub node_packages: BTreeSet<String>,
    /// Whether it fetches packages each time, as `npx` does.
    pub downloads: bool,
    pub variables: BTreeSet<String>,
    /// The hosts that its scripts and commands call.
    pub called: BTreeSet<String>,
    /// The hosts that an owner is asked to allow: those that it declares, or else those that it calls.
    pub hosts: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Shell,
    Python,
    Node,
}

impl Language {
    /// From an extension, a code block's tag or an interpreter's name.
    fn named(name: &str) -> Option<Self> {
        match name {
            "sh" | "bash" | "zsh" | "shell" | "console" => Some(Self::Shell),
            "py" | "python" | "python3" | "uv" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "ts" | "javascript" | "typescript" | "node" => Some(Self::Node),
            _ => None,
        }
    }
}

/// A folder that can't be read needs what its SKILL.md says.
pub fn of_folder(view: &View, skill: &LocalSkill) -> Needs {
    let Ok(files) = Files::of(view, &skill.path) else { return scan(&skill.manifest, &[]) };
    let read = files.stamps.iter().map(|(path, stamp)| {
        let content = may_be_script(path, stamp.size as usize).then(|| files.read(path).ok()).flatten();
        SkillFile { path: path.to_string_lossy().into_owned(), content: content.unwrap_or_default(), executable: false }
    });
    scan(&skill.manifest, &read.collect::<Vec<_>>())
}

fn may_be_script(path: &Path, bytes: usize) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_test =
        name.starts_with("test") || [".test.", "_test.", ".spec.", ".d.ts"].iter().any(|it| name.contains(it));
    let is_code = path.extension().is_none_or(|it| Language::named(&it.to_string_lossy()).is_some());
    is_code && !is_test && bytes <= MAX_SCRIPT_BYTES && !path.iter().any(|part| ASIDE.iter().any(|it| part == *it))
}

pub fn scan(manifest: &Manifest, files: &[SkillFile]) -> Needs {
    let mut needs = Needs { installers: manifest.installers.clone(), ..Needs::default() };
    let mut shell = shell::Reading::default();
    for file in files.iter().filter(|file| may_be_script(file.path.as_ref(), file.content.len())) {
        let text = String::from_utf8_lossy(&file.content);
        let extension = Path::new(&file.path).extension().map(|it| it.to_string_lossy());
        let first_line = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
        let interpreter = first_line.split([' ', '/']).find_map(Language::named);
        let Some(language) = interpreter.or_else(|| Language::named(&extension?)) else { continue };
        needs.add_script(language, &text, &mut shell);
    }
    // These can be started like any other, though nothing is read from them.
    let is_code = |file: &&SkillFile| {
        let (path, extension) =
            (Path::new(&file.path), Path::new(&file.path).extension().unwrap_or_default().to_string_lossy());
        (Language::named(&extension).is_some() || file.content.starts_with(b"#!") || file.executable)
            && !path.iter().any(|part| part == "node_modules" || part == ".venv")
    };
    needs.scripts.extend(files.iter().filter(is_code).map(|file| file.path.clone()));
    needs.scripts.sort();
    needs.scripts.dedup();
    needs.add_instructions(&manifest.body, &mut shell);
    needs.called.extend(hosts::of_address(&manifest.api_base));
    needs.add_commands(shell);
    needs.leave_out_own(files);
    needs.add_declared(manifest);
    needs
}

impl Needs {
    pub fn runs_commands(&self) -> bool {
        !self.scripts.is_empty() || !self.programs.is_empty()
    }

    fn add_script(&mut self, language: Language, text: &str, shell: &mut shell::Reading) {
        self.variables.extend(captures(&KEY_READ, text).map(str::to_owned));
        self.called.extend(hosts::in_code(text));
        match language {
            Language::Shell => shell.add(text, |_| true),
            Language::Node => {
                self.programs.insert("node".to_owned());
                self.node_packages.extend(packages::of_node(text));
            }
            Language::Python => {
                let (modules, listed) = (packages::of_python(text), packages::listed_for_uv(text));
                self.called.extend(modules.iter().filter_map(|module| hosts::of_library(module)));
                self.programs.insert(if listed.is_empty() { "python3" } else { "uv" }.to_owned());
                self.python_modules.extend(modules.into_iter().filter(|_| listed.is_empty()));
                self.downloads |= !listed.is_empty();
                self.fetched_by_uv.extend(listed);
            }
        }
    }

    fn add_instructions(&mut self, body: &str, shell: &mut shell::Reading) {
        for (at, part) in body.split("```").enumerate() {
            let is_launcher = |program: &str| LAUNCHERS.contains(&program);
            if at % 2 == 0 {
                part.split('`')
                    .skip(1)
                    .step_by(2)
                    .filter(|it| it.contains(' '))
                    .for_each(|it| shell.add(it, is_launcher));
                self.called.extend(hosts::in_prose(part));
                continue;
            }
            let (tag, code) = part.split_once('\n').unwrap_or_default();
            // Where commands follow a prompt, the other lines are what they print.
            let typed: Vec<&str> = code.lines().filter_map(|line| line.trim_start().strip_prefix("$ ")).collect();
            match Language::named(&tag.trim().to_ascii_lowercase()) {
                Some(Language::Python | Language::Node) => self.called.extend(hosts::in_code(code)),
                _ if !typed.is_empty() => shell.add(&typed.join("\n"), |_| true),
                Some(Language::Shell) => shell.add(code, |_| true),
                None => shell.add(code, is_launcher),
            }
            self.called.extend(hosts::in_prose(code));
        }
    }

    fn add_commands(&mut self, shell: shell::Reading) {
        let mut setups = Vec::new();
        for words in shell.commands() {
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            self.variables.extend(words.iter().flat_map(|word| captures(&KEY_READ, word)).map(str::to_owned));
            match words[..] {
                ["npm", "install" | "i", "-g", package] => setups.push(("npm install -g", package)),
                ["pip" | "pip3" | "pipx", "install", package] | ["uv", "tool", "install", package] => {
                    setups.push(("pip install", package));
                }
                // How a person sets it up, on whatever system, is no part of running it.
                [_, "install" | "clone" | "tap", ..] | [] => {}
                [program, ref arguments @ ..] => {
                    self.downloads |= matches!(program, "npx" | "uvx");
                    self.called.extend(hosts::in_command(program, arguments));
                    self.programs.extend(shell.needs(program).then(|| program.to_owned()));
                }
            }
        }
        self.called.extend(shell.assigned_addresses().filter_map(hosts::of_address));
        self.variables.retain(|variable| !shell.computes(variable));
        setups.truncate(MAX_NAMES);
        for program in self.programs.iter().take(MAX_NAMES) {
            let setup = setups.iter().find(|(_, package)| package.contains(program.as_str()));
            self.installers.extend(setup.map(|(install, package)| (program.clone(), format!("{install} {package}"))));
        }
    }

    /// What the folder itself holds need not be installed.
    fn leave_out_own(&mut self, files: &[SkillFile]) {
        let parts = files.iter().flat_map(|file| file.path.split('/'));
        let names: BTreeSet<&str> = parts.flat_map(|part| [part, part.split('.').next().unwrap_or(part)]).collect();
        self.programs.retain(|program| LAUNCHERS.contains(&program.as_str()) || !names.contains(program.as_str()));
        let modules = files.iter().filter_map(|file| file.path.strip_suffix(".py")).flat_map(|path| path.split('/'));
        let modules: BTreeSet<&str> = modules.collect();
        self.python_modules.retain(|module| !modules.contains(module.as_str()));
        self.called.extend(self.node_packages.iter().filter_map(|package| hosts::of_library(package)));
        let brought = files.iter().filter_map(|file| packages::package_of(file.path.split_once("node_modules/")?.1));
        let brought: BTreeSet<String> = brought.collect();
        self.node_packages.retain(|package| !brought.contains(package));
    }

    /// What a skill says of its variables and hosts counts for more than what it seems to use.
    fn add_declared(&mut self, manifest: &Manifest) {
        self.programs.retain(|program| !manifest.requires.any_bins.contains(program));
        if !manifest.requires.env.is_empty() {
            self.variables = manifest.requires.env.iter().cloned().collect();
        }
        // These names go into commands that a person is told to have run.
        let is_name =
            |it: &str| it.len() <= 100 && it.chars().all(|it| it.is_ascii_alphanumeric() || "@/._-+ ".contains(it));
        self.installers.retain(|(_, command)| is_name(command));
        let Self { programs, python_modules, fetched_by_uv, node_packages, variables, called, .. } = self;
        for names in [programs, python_modules, fetched_by_uv, node_packages, variables] {
            *names = std::mem::take(names).into_iter().filter(|name| is_name(name)).take(MAX_NAMES).collect();
        }
        *called = std::mem::take(called).into_iter().take(MAX_NAMES).collect();
        let declared: BTreeSet<String> = manifest.hosts.iter().filter_map(|host| hosts::declared(host)).collect();
        self.hosts =
            if declared.is_empty() { &self.called } else { &declared }.iter().take(MAX_NAMES).cloned().collect();
    }
}

/// The first group of each match.
fn captures<'a>(pattern: &'static Pattern, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.iter().flat_map(move |pattern| pattern.captures_iter(text)).filter_map(|found| Some(found.get(1)?.as_str()))
}

#[cfg(test)]
mod tests;

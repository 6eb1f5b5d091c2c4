//! Whether a skill can run, and what would make it so.

use std::collections::BTreeSet;

use guildhall_config::{Exec, Skills};
use guildhall_domain::hosts;
use guildhall_proto::memory::{Skill, SkillNeeds, SkillState};
use guildhall_proto::tools::Software;

use super::manifest::Manifest;
use super::needs::{Needs, packages};
use super::sandbox::Findings;
use super::{LocalSkill, gates, trust};
use crate::View;

/// What to look for in the sandbox.
pub fn wanted<'a>(skills: impl Iterator<Item = (&'a Manifest, &'a Needs)>) -> Software {
    let [mut programs, mut modules, mut packages] = [const { BTreeSet::new() }; 3];
    for (manifest, needs) in skills {
        programs.extend(needs.programs.iter().chain(&manifest.requires.bins).chain(&manifest.requires.any_bins));
        modules.extend(&needs.python_modules);
        packages.extend(&needs.node_packages);
    }
    let [programs, python_modules, node_packages] =
        [programs, modules, packages].map(|names| names.into_iter().cloned().collect());
    Software { programs, python_modules, node_packages }
}

/// The skill as it would be, once an owner had confirmed this version.
pub fn as_confirmed(view: &View, found: &LocalSkill, needs: &Needs, version: String) -> Skill {
    let mut skill = Skill { version, ..trust::outline(view, found) };
    trust::add_hosts(&mut skill, &needs.hosts);
    skill
}

/// Whether it has scripts that find only the packages in a home of their own.
pub fn has_own_home(view: &View, skill: &Skill, needs: &Needs) -> bool {
    !needs.scripts.is_empty() && view.config().skills.has_own_home(&skill.name, &skill.primary_env)
}

/// Adds to `skill` what it needs and lacks, and the state that follows.
pub fn judge(
    view: &View,
    found: &LocalSkill,
    needs: &Needs,
    sandbox: &Result<Findings, String>,
    mut skill: Skill,
) -> Skill {
    let manifest = &*found.manifest;
    let given = view.config().skills.script_env(&manifest.name, &manifest.primary_env);
    let given: Vec<String> = given.into_iter().map(|(variable, _)| variable.to_owned()).collect();
    skill.needs = Some(SkillNeeds { given_variables: given.clone(), ..shown(manifest, needs) });
    if !matches!(found.state, SkillState::Ready | SkillState::Gated) {
        return skill;
    }
    let exec = view.config().exec(view.agent());
    let mut is_gated = found.state == SkillState::Gated;
    let mut lacks = gates::unmet(manifest, &view.snapshot);
    let runs_commands =
        needs.runs_commands() || !manifest.requires.bins.is_empty() || !manifest.requires.any_bins.is_empty();
    match sandbox {
        _ if !runs_commands => {}
        Err(why) => lacks.push(format!("can't be checked against the sandbox: {why}")),
        Ok(findings) => {
            let declared = gates::missing_programs(manifest, |program| findings.programs.contains(program));
            is_gated |= manifest.requires.are_gates && !declared.is_empty();
            if !findings.why_off.is_empty() {
                lacks.push(format!("needs exec, which {} can't use: {}", view.agent().id, findings.why_off));
            }
            lacks.extend(software(
                declared,
                needs,
                findings,
                exec,
                has_own_home(view, &skill, needs).then_some(&skill.name),
            ));
        }
    }
    lacks.extend(variables(view, manifest, needs));
    if runs_commands && needs.scripts.is_empty() {
        let has_proxy = !exec.network && !skill.hosts.is_empty();
        let is_withheld =
            |it: &&String| needs.variables.contains(*it) && !(has_proxy && Skills::is_key(it, &manifest.primary_env));
        lacks.extend(given.iter().filter(is_withheld).map(|variable| {
            format!(
                "has no script, and other commands get {variable} only through the proxy; that takes a name that ends in \
                 _API_KEY or _TOKEN or is its primaryEnv, its hosts, and tools.exec.network off"
            )
        }));
    }
    if runs_commands && !exec.network {
        lacks.extend(unreachable(view, &skill, needs, exec));
    }
    let is_lacking = !lacks.is_empty();
    // These leave it able to run: a change since it was trusted, and a key that could not be read.
    lacks.extend(Some(skill.problem.clone()).filter(|it| !it.is_empty() && found.state == SkillState::Ready));
    lacks.extend(unread(manifest));
    for lack in lacks {
        if !skill.lacks.contains(&lack) {
            skill.lacks.push(lack);
        }
    }
    skill.problem = skill.lacks.join(". It ");
    skill.trusted &= !is_gated;
    skill.set_state(match (is_gated, is_lacking) {
        (true, _) => SkillState::Gated,
        (false, true) => SkillState::Lacking,
        (false, false) => SkillState::Ready,
    });
    skill
}

pub fn unread(manifest: &Manifest) -> Option<String> {
    let keys = manifest.unread.join(" and ");
    (!keys.is_empty()).then(|| {
        format!("is loaded without its frontmatter's {keys}, which is not YAML; quote its text, and close its brackets")
    })
}

fn shown(manifest: &Manifest, needs: &Needs) -> SkillNeeds {
    let choice = Some(manifest.requires.any_bins.join(" or ")).filter(|it| !it.is_empty());
    let programs: BTreeSet<_> = manifest.requires.bins.iter().chain(&needs.programs).chain(&choice).cloned().collect();
    let python = needs.python_modules.iter().map(|module| packages::for_pip(module)).chain(needs.fetched_by_uv.clone());
    SkillNeeds {
        scripts: needs.scripts.clone(),
        programs: programs.into_iter().collect(),
        python_packages: python.collect::<BTreeSet<_>>().into_iter().collect(),
        node_packages: needs.node_packages.iter().cloned().collect(),
        variables: needs.variables.iter().cloned().collect(),
        hosts: needs.hosts.clone(),
        given_variables: Vec::new(),
    }
}

fn software(
    declared: Vec<String>,
    needs: &Needs,
    findings: &Findings,
    exec: Exec,
    own_home: Option<&String>,
) -> Vec<String> {
    let may_download = exec.registries || exec.network;
    let first = if may_download { "" } else { "set tools.exec.registries to true, and " };
    let there = own_home.map(|skill| format!(" with skill: {skill:?}")).unwrap_or_default();
    let by_agent = |command: String| format!("{first}have the agent run `{command}`{there}");
    let called = needs.programs.iter().filter(|program| !findings.programs.contains(*program)).cloned();
    let (mut lacks, mut others) = (Vec::new(), Vec::new());
    for program in declared.into_iter().chain(called).collect::<BTreeSet<_>>() {
        match needs.installers.iter().find(|(installed, _)| program.split(" or ").any(|it| it == installed)) {
            Some((_, command)) => lacks.push(format!("needs the program {program}; {}", by_agent(command.clone()))),
            None => others.push(program),
        }
    }
    if !others.is_empty() {
        lacks.push(format!(
            "needs {}; add a Debian package to the image with EXTRA_PACKAGES, or a folder to tools.exec.readPaths",
            counted("the program", &others)
        ));
    }
    let modules = needs.python_modules.iter().filter(|module| !findings.python_modules.contains(*module));
    let python = modules.map(|module| packages::for_pip(module)).collect::<BTreeSet<_>>().into_iter().collect();
    let node = needs.node_packages.iter().filter(|name| !findings.node_packages.contains(*name)).cloned().collect();
    let kinds: [(_, _, Vec<String>); 2] =
        [("the Python package", "pip install", python), ("the Node package", "npm install -g", node)];
    for (kind, install, names) in kinds.into_iter().filter(|(.., names)| !names.is_empty()) {
        lacks.push(format!("needs {}; {}", counted(kind, &names), by_agent(format!("{install} {}", names.join(" ")))));
    }
    if needs.downloads && !may_download {
        lacks.push("downloads packages as it runs; set tools.exec.registries to true".to_owned());
    }
    lacks
}

/// A command is given only what the skill's entry in the config names.
fn variables(view: &View, manifest: &Manifest, needs: &Needs) -> Vec<String> {
    let given = view.config().skills.script_env(&manifest.name, &manifest.primary_env);
    let unset = given.iter().filter_map(|(variable, secret)| {
        view.snapshot.env.resolve(secret).err().map(|why| format!("has no value for {variable}: {why}"))
    });
    let absent = needs.variables.iter().filter(|variable| !given.iter().any(|(name, _)| name == variable));
    absent.map(|variable| gates::lack_of_variable(manifest, variable)).chain(unset).collect()
}

fn unreachable(view: &View, skill: &Skill, needs: &Needs, exec: Exec) -> Vec<String> {
    let is_among = |host: &str, patterns: &[String]| patterns.iter().any(|pattern| hosts::covers(pattern, host));
    let used: BTreeSet<&String> = needs.hosts.iter().chain(&needs.called).collect();
    let closed = used.into_iter().filter(|host| !is_among(host, &skill.hosts) && !is_among(host, exec.hosts));
    let (unconfirmed, undeclared): (Vec<_>, Vec<_>) = closed.cloned().partition(|host| is_among(host, &needs.hosts));
    let remedies = [
        (unconfirmed, format!("run `{}`", trust::command(view, &skill.name))),
        (undeclared, format!("add to skills.entries.{}.hosts what you allow", skill.name)),
    ];
    let open = remedies.into_iter().filter(|(hosts, _)| !hosts.is_empty());
    open.map(|(hosts, remedy)| format!("calls {}, which it may not reach; {remedy}", hosts.join(", "))).collect()
}

/// As in `the programs a, b`.
fn counted(kind: &str, names: &[String]) -> String {
    format!("{kind}{} {}", if names.len() > 1 { "s" } else { "" }, names.join(", "))
}

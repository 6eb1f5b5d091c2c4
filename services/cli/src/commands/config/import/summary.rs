//! The last words of an import: what works, and the steps that are left.

use std::collections::BTreeSet;

use guildhall_report::Finding;
use serde_json::{Value, json};

use super::outlook::{Need, Row};
use super::owner::Candidate;
use crate::output;

const MAX_CANDIDATES_SHOWN: usize = 3;

pub struct Summary<'a> {
    pub rows: Vec<Row>,
    /// What is missing before an owner can be told anything.
    pub owner: Option<Need>,
    pub candidates: &'a [Candidate],
    /// The step that applies the patch, while it waits.
    pub patch_step: Option<String>,
    /// The name that this program was started by.
    pub command: &'a str,
}

impl Summary<'_> {
    pub fn rows_json(&self) -> Value {
        let row = |row: &Row| {
            let needs: Vec<&str> = row.needs.iter().map(Need::name).collect();
            let works = !row.is_off && needs.is_empty();
            json!({"kind": row.kind, "id": row.id, "agents": row.agents, "works": works, "off": row.is_off, "needs": needs})
        };
        self.rows.iter().map(row).collect()
    }

    pub fn steps(&self) -> Vec<String> {
        let command = self.command;
        let needs: BTreeSet<&Need> = self.rows.iter().flat_map(|row| &row.needs).chain(&self.owner).collect();
        let names = |is_meant: fn(&Need) -> bool| {
            let names: Vec<&str> = needs.iter().filter(|need| is_meant(need)).map(|need| need.name()).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        let mut steps = Vec::from_iter(self.patch_step.clone());
        steps
            .extend(names(|need| matches!(need, Need::Variable(_))).map(|names| format!("Set these in .env: {names}")));
        steps.extend(needs.iter().filter_map(|need| match need {
            Need::Change { how, .. } => Some(how.replace("`guildhall ", &format!("`{command} "))),
            _ => None,
        }));
        steps.push("Stop OpenClaw, as both would answer with the same bots".to_owned());
        let asked = names(|need| matches!(need, Need::AnyModel | Need::Secret(_) | Need::Owner));
        steps.push(match asked {
            Some(names) => format!("Run `{command} setup`, which starts the team and asks for: {names}"),
            None => format!("Start the team with `{command} up`, and try its keys with `{command} models test`"),
        });
        if needs.contains(&Need::Owner) {
            let known = self.candidates.iter().take(MAX_CANDIDATES_SHOWN).flat_map(|candidate| candidate.ids.first());
            let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
            let hint = if known.is_empty() { String::new() } else { format!(". The source names {known}") };
            if let Some(last) = steps.last_mut() {
                last.push_str(&format!(". To name the owner yourself, add `--owner PLATFORM:ID`{hint}"));
            }
        }
        steps
    }

    pub fn text(&self) -> String {
        let state = |row: &Row| match row.needs.iter().map(Need::name).collect::<Vec<_>>().as_slice() {
            _ if row.is_off => "no, it is switched off".to_owned(),
            [] => "yes".to_owned(),
            needs => format!("not yet, it needs {}", needs.join(", ")),
        };
        let rows = self.rows.iter().map(|row| [format!("{} {}", row.kind, row.id), row.agents.join(", "), state(row)]);
        let table = match self.rows.is_empty() {
            true => format!("No bot and no job was carried over. Talk to the agents with `{} chat`.", self.command),
            false => output::table(&["WHAT", "AGENTS", "WILL IT WORK?"], rows),
        };
        let steps = self.steps().into_iter().zip(1..).map(|(step, number)| format!("\n  {number}. {step}"));
        format!("{table}\n\nNext:{}", steps.collect::<String>())
    }
}

/// One finding of each kind, since a team's agents tend to share their faults. The table has the unset variables and
/// the missing owner.
pub fn worth_telling(findings: &[Finding]) -> Option<String> {
    let mut kinds: Vec<(&Finding, usize)> = Vec::new();
    for finding in findings.iter().filter(|it| !["unset-variable", "no-owner"].contains(&it.code.as_str())) {
        match kinds.iter_mut().find(|(first, _)| first.code == finding.code) {
            Some((_, more)) => *more += 1,
            None => kinds.push((finding, 0)),
        }
    }
    let text = |(first, more): (&Finding, usize)| match more {
        0 => first.plain(),
        more => format!("{}\n  and {more} more of this kind, which `guildhall doctor --lint` lists", first.plain()),
    };
    (!kinds.is_empty()).then(|| kinds.into_iter().map(text).collect::<Vec<_>>().join("\n\n"))
}

//! The workspace's part of a prompt. The files are read at every turn, so there is no cache to go stale.

use guildhall_domain::Audience;
use guildhall_policy::RULE_FILES;
use guildhall_proto::memory::{GetPromptRequest, GetPromptResponse, PromptSection, SkillState, Withheld};
use guildhall_provenance::Mark;

use crate::notes::layout::{GROUP_MEMORY, LOGS, LONG_TERM, STATE};
use crate::skills::{LocalSkill, listing};
use crate::{Error, View};

const FILE_CHARS: u32 = 20_000;
const TOTAL_CHARS: u32 = 60_000;
/// A shorter part of a file would be of no use.
const LEAST_CHARS: usize = 200;
const MAX_TRIGGERED: usize = 3;

const SKILL_LIST: &str = "Skills";
const MATCHING_SKILLS: &str = "Skills that may suit this message";

/// `skills` are those of the view's agent.
pub fn build(view: &View, skills: &[LocalSkill], request: &GetPromptRequest) -> GetPromptResponse {
    let defaults = &view.config().agents.defaults;
    let mut prompt = Prompt {
        response: GetPromptResponse::default(),
        file_chars: defaults.bootstrap_max_chars.unwrap_or(FILE_CHARS) as usize,
        chars_left: defaults.bootstrap_total_max_chars.unwrap_or(TOTAL_CHARS) as usize,
    };
    let declared = view.config().rule_files(view.agent());
    let notes = [GROUP_MEMORY, LONG_TERM, STATE];
    let further = declared.iter().copied().filter(|name| !RULE_FILES.contains(name) && !notes.contains(name));
    for name in RULE_FILES.into_iter().chain(further) {
        let stand_in = request.stand_ins.get(name).map(|text| Ok(crate::text::normalize(text)));
        prompt.add_file(name, stand_in.unwrap_or_else(|| view.read_text(name)), declared.contains(&name));
    }
    let usable = prompt.usable_skills(skills);
    let unlisted = prompt.list_skills(&usable);
    for name in notes {
        prompt.add_file(name, view.read_text(name), false);
    }
    prompt.trigger_skills(view, &usable, &unlisted, &request.message_text);
    if request.explain {
        prompt.explain(view);
    } else {
        prompt.response.withheld.clear();
    }
    prompt.response
}

/// The prompt files that an audience's turns can't use, or can use only in part.
pub fn faults(view: &View) -> Vec<Withheld> {
    let explained = build(view, &[], &GetPromptRequest { explain: true, ..GetPromptRequest::default() });
    let cut = explained.sections.into_iter().filter(|section| section.source_chars > section.budget_chars).map(|it| {
        let reason = format!(
            "has {} characters, and the prompt takes {}; shorten it, or raise agents.defaults.bootstrapMaxChars",
            it.source_chars, it.budget_chars
        );
        Withheld { name: it.name, reason }
    });
    explained.withheld.into_iter().filter(|it| ![PRIVATE, SEARCHED].contains(&it.reason.as_str())).chain(cut).collect()
}

/// How many characters MEMORY.md can have before the prompt cuts it, or anything after it.
pub fn room_for_long_term(view: &View) -> usize {
    let defaults = &view.config().agents.defaults;
    let others = build(view, &[], &GetPromptRequest::default()).sections.into_iter().filter(|it| it.name != LONG_TERM);
    let taken: u32 = others.map(|section| section.source_chars.min(section.budget_chars)).sum();
    let left = defaults.bootstrap_total_max_chars.unwrap_or(TOTAL_CHARS).saturating_sub(taken);
    left.min(defaults.bootstrap_max_chars.unwrap_or(FILE_CHARS)) as usize
}

const PRIVATE: &str = "is the owner's, and is shown only in the owner's private conversation";
const SEARCHED: &str = "holds the daily logs, which are searched and never put into the prompt";

struct Prompt {
    response: GetPromptResponse,
    file_chars: usize,
    chars_left: usize,
}

impl Prompt {
    fn add_file(&mut self, name: &str, read: Result<String, Error>, is_declared: bool) {
        let text = match read {
            Ok(text) => text,
            Err(error) if error.is_missing() && !is_declared => return,
            Err(error @ Error::File { .. }) if !error.is_missing() => {
                // An agent that has lost its rules should be able to say so.
                self.add(name, &format!("[Left out: this file {}.]", error.reason()), LEAST_CHARS);
                return self.withhold(name, error.reason());
            }
            Err(error) => return self.withhold(name, error.reason()),
        };
        let (text, budget) = (text.trim(), self.file_chars.min(self.chars_left));
        if text.is_empty() {
            return;
        }
        if budget < LEAST_CHARS && text.chars().count() > budget {
            return self.withhold(
                name,
                "is left out because the prompt is full; raise agents.defaults.bootstrapTotalMaxChars",
            );
        }
        self.chars_left -= self.add(name, text, budget);
    }

    fn usable_skills<'a>(&mut self, skills: &'a [LocalSkill]) -> Vec<&'a LocalSkill> {
        let mut usable = Vec::new();
        for skill in skills {
            if skill.state != SkillState::Ready {
                self.withhold(&skill.path, &skill.problem);
            } else {
                usable.push(skill);
            }
        }
        usable
    }

    /// Returns the skills that the list has no room to describe.
    fn list_skills<'a>(&mut self, skills: &[&'a LocalSkill]) -> Vec<&'a LocalSkill> {
        let (offered, hidden): (Vec<&LocalSkill>, Vec<&LocalSkill>) =
            skills.iter().partition(|skill| skill.manifest.model_invocable);
        for skill in hidden {
            let reason = "sets disable-model-invocation, so it is loaded only when a person's message triggers it";
            self.withhold(&skill.path, reason);
        }
        if offered.is_empty() {
            return offered;
        }
        if let Some(list) = listing::described(&offered) {
            self.add(SKILL_LIST, &list, listing::MAX_CHARS);
            return Vec::new();
        }
        self.add(SKILL_LIST, &listing::named(&offered), listing::MAX_CHARS);
        let reason = "are too many to describe, so the agent searches them, and is shown those that match each message";
        self.withhold(SKILL_LIST, reason);
        offered
    }

    fn trigger_skills(&mut self, view: &View, skills: &[&LocalSkill], unlisted: &[&LocalSkill], message: &str) {
        let steady = self.response.sections.len();
        if let Some(matching) = listing::matching(unlisted, message) {
            self.add(MATCHING_SKILLS, &matching, listing::MAX_CHARS);
        }
        for skill in crate::skills::triggered(skills, message).into_iter().take(MAX_TRIGGERED) {
            self.add(&skill.manifest_path(), &(skill.instructions() + &skill.advice(view)), self.file_chars);
        }
        self.response.sections[steady..].iter_mut().for_each(|section| section.triggered = true);
    }

    fn explain(&mut self, view: &View) {
        if view.audience != Audience::Owner {
            for name in ["USER.md", LONG_TERM, STATE] {
                let at_root = view.access.workspace().join(name);
                if at_root.exists() && view.locate(name).is_ok_and(|seen| seen != at_root) {
                    self.withhold(name, PRIVATE);
                }
            }
        }
        if view.entry(LOGS).is_ok() {
            self.withhold(&format!("{LOGS}/"), SEARCHED);
        }
    }

    /// Returns the characters taken.
    fn add(&mut self, name: &str, text: &str, budget: usize) -> usize {
        let chars = text.chars().count();
        self.response.sections.push(PromptSection {
            name: name.to_owned(),
            text: if chars <= budget { text.to_owned() } else { cut(text, chars, budget) },
            source_chars: chars as u32,
            budget_chars: budget as u32,
            triggered: false,
            needs_read: [SKILL_LIST, MATCHING_SKILLS].contains(&name),
        });
        chars.min(budget)
    }

    fn withhold(&mut self, name: &str, reason: impl Into<String>) {
        self.response.withheld.push(Withheld { name: name.to_owned(), reason: reason.into() });
    }
}

/// Keeps the start, where the rules are, and the end, where the newest notes are.
fn cut(text: &str, chars: usize, budget: usize) -> String {
    let marker = format!("\n[The middle is cut: the file has {chars} characters. Read it for the rest.]\n");
    let room = budget.saturating_sub(marker.len());
    let head = room * 7 / 10;
    let mark = Mark::lost_at(text, text.char_indices().nth(head).map_or(text.len(), |(at, _)| at));
    text.chars()
        .take(head)
        .chain(mark.chars())
        .chain(marker.chars())
        .chain(text.chars().skip(chars - (room - head)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    fn explained(view: &View) -> GetPromptResponse {
        build(view, &[], &GetPromptRequest { explain: true, ..GetPromptRequest::default() })
    }

    fn sections(view: &View) -> Vec<(String, String)> {
        explained(view).sections.into_iter().map(|section| (section.name, section.text)).collect()
    }

    #[test]
    fn a_missing_workspace_gives_an_empty_prompt_and_stays_missing() {
        let team = Team::new("");
        assert_eq!(explained(&team.view("person:api:kim")), GetPromptResponse::default());
        assert!(!team.path("").exists());
    }

    #[test]
    fn a_room_gets_the_rules_and_is_told_nothing_of_the_owner() {
        let team = Team::new("");
        for name in ["SOUL.md", "USER.md", "MEMORY.md", "GROUP_MEMORY.md", "state.md", "memory/2026-01-01.md"] {
            team.write(name, format!("in {name}"));
        }
        let names = |audience| sections(&team.view(audience)).into_iter().map(|it| it.0).collect::<Vec<_>>();
        assert_eq!(names("owner"), ["SOUL.md", "USER.md", "GROUP_MEMORY.md", "MEMORY.md", "state.md"]);
        assert_eq!(names("room:discord:1"), ["SOUL.md", "GROUP_MEMORY.md"]);
        let withheld = explained(&team.view("room:discord:1")).withheld;
        assert_eq!(withheld.iter().map(|it| &it.name).collect::<Vec<_>>(), ["USER.md", "MEMORY.md", "state.md"]);
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let team = Team::new("");
        team.write("SOUL.md", "\u{feff}\u{1112}\u{1161}\u{11ab}\r\ntwo\r\n");
        assert_eq!(sections(&team.view("owner")), [("SOUL.md".to_owned(), "한\ntwo".to_owned())]);
    }

    #[test]
    fn a_long_file_keeps_its_ends_within_its_budget_and_the_total_holds() {
        let team = Team::with_defaults("bootstrapMaxChars: 400, bootstrapTotalMaxChars: 700", "");
        for name in ["SOUL.md", "AGENTS.md", "MEMORY.md"] {
            team.write(name, format!("처음{}끝", "가".repeat(1000)));
        }
        let prompt = explained(&team.view("owner"));
        assert_eq!(prompt.sections.iter().map(|it| it.text.chars().count()).collect::<Vec<_>>(), [400, 300]);
        assert!(prompt.sections.iter().all(|it| it.text.starts_with("처음") && it.text.ends_with('끝')));
        assert!(prompt.withheld[0].name == "MEMORY.md" && prompt.withheld[0].reason.contains("full"));
        assert_eq!(faults(&team.view("owner")).len(), 3);
    }

    #[test]
    fn rules_in_another_encoding_are_named_and_not_dropped_in_silence() {
        let team = Team::new("");
        team.write("SOUL.md", b"\xb1\xd4\xc4\xa2");
        assert!(sections(&team.view("owner"))[0].1.contains("save it as UTF-8"));
    }
}

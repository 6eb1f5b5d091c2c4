//! The Impact Score. A part with no data has no points, and is left out of what the total could have been.

use std::collections::HashMap;

use guildhall_config::guild::GuildImpact;
use guildhall_proto::workflow::{
    CitationTrial, GuildChoreKind, Impact, ImpactPart, Submission, SubmissionStage as Stage,
};

use super::submission::{MEASURED_DAYS, TEST_DAYS, test_time};
use super::{Effect, Machine, Refusal, ledger};
use crate::wording::Say;

/// The key of figures that cover the whole period.
pub const UNDATED: &str = "all";

/// One article's imported figures, by day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub views: HashMap<String, u64>,
    pub ai_referrals: HashMap<String, u64>,
    pub shares: HashMap<String, u64>,
}

/// After downtime only the latest test is made: an earlier day's can't be made up for.
pub(super) fn start_citation_test(machine: &mut Machine, subject: &mut Submission) {
    if let Some(day) = TEST_DAYS.into_iter().rfind(|&day| machine.has_passed(test_time(subject, day))) {
        subject.impact.get_or_insert_default().checked_day = day;
        machine.chore(subject, GuildChoreKind::CitationTest, day);
    }
}

pub(super) fn tested(
    machine: &mut Machine,
    subject: &mut Submission,
    day: u32,
    trials: Vec<CitationTrial>,
) -> Result<(), Refusal> {
    let Some(impact) = &mut subject.impact else { return Ok(()) };
    impact.trials.retain(|trial| trial.day != day);
    impact.trials.extend(trials);
    total_up(machine, subject, day == MEASURED_DAYS);
    Ok(())
}

pub(super) fn measured(machine: &mut Machine, subject: &mut Submission, figures: Figures) -> Result<(), Refusal> {
    let Some(impact) = &mut subject.impact else { return Ok(()) };
    let Figures { views, ai_referrals, shares } = figures;
    for (kept, new) in
        [(&mut impact.views, views), (&mut impact.ai_referrals, ai_referrals), (&mut impact.shares, shares)]
    {
        // Days and a whole period overlap, so each kind of figure replaces the other.
        if !new.is_empty() && (new.contains_key(UNDATED) || kept.contains_key(UNDATED)) {
            kept.clear();
        }
        kept.extend(new);
    }
    total_up(machine, subject, false);
    Ok(())
}

fn total_up(machine: &mut Machine, subject: &mut Submission, closes: bool) {
    let is_on_site = subject.stage() == Stage::Published;
    let Some(impact) = subject.impact.as_mut().filter(|_| is_on_site) else { return };
    let earlier = std::mem::take(&mut impact.parts);
    impact.parts = parts(impact, &machine.rules.impact);
    let measured = || impact.parts.iter().filter(|part| part.points.is_some());
    (impact.total, impact.out_of) =
        (measured().filter_map(|part| part.points).reduce(|a, b| a + b), measured().map(|part| part.weight).sum());
    let is_news = if impact.closed { impact.parts != earlier } else { closes };
    if !is_news {
        return;
    }
    impact.closed = true;
    machine.effects.push(Effect::ImpactReport(subject.id.clone()));
    let earned = i64::from(impact.parts[0].points.unwrap_or(0)) * i64::from(machine.rules.rewards.per_referral_point);
    let owed = earned - impact.bonus_paid;
    if owed > 0 {
        impact.bonus_paid = earned;
        ledger::pay(machine, &subject.author, owed, "impact", &subject.id);
        let author = machine.state.name_of(&subject.author);
        machine.news(subject, Say::Bonus.with("author", author).with("points", owed).with("id", &subject.id));
    }
}

fn parts(impact: &Impact, rules: &GuildImpact) -> Vec<ImpactPart> {
    let sum = |days: &HashMap<String, u64>| days.values().copied().reduce(u64::saturating_add);
    let cited = impact.trials.iter().filter(|trial| trial.cited).count() as u64;
    let part = |name: &str, weight: u32, count: Option<u64>, full: u64| ImpactPart {
        name: name.into(),
        weight,
        points: count.map(|count| ((count.min(full) * u64::from(weight) + full / 2) / full.max(1)) as u32),
        evidence: count.map(|count| format!("{count}/{full}")).unwrap_or_default(),
    };
    vec![
        part("ai_referrals", 40, sum(&impact.ai_referrals), rules.full_referrals.into()),
        part("citation_test", 30, (!impact.trials.is_empty()).then_some(cited), impact.trials.len() as u64),
        part("traffic", 20, sum(&impact.views), rules.full_views.into()),
        part("shares", 10, sum(&impact.shares), rules.full_shares.into()),
    ]
}

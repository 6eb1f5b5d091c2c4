//! Points. A balance moves only together with a row of the ledger.

use guildhall_config::guild::GuildRewards;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{AdjustPoints, LedgerRow, Submission};

use super::submission::SubmissionExt;
use super::{Effect, Machine, Principal, Refusal};
use crate::wording::Say;

const SPEND: &str = "spend";
const ORDINARY_CONSISTENCY: i64 = 70;
const MAX_ADJUSTMENT: u64 = 1_000_000;
const MAX_REASON_CHARS: usize = 200;

/// Pays the author, unless the text replaces one that was paid for, and the reviewers. Returns the author's points.
pub(super) fn pay_for_publication(machine: &mut Machine, subject: &Submission, is_update: bool) -> i64 {
    let rewards = &machine.rules.rewards;
    let (kind, points) = reward(subject, rewards);
    let points = if is_update { 0 } else { points };
    pay(machine, &subject.author, points, kind, &subject.id);
    for reviewer in &subject.payable_reviewers {
        pay(machine, reviewer, rewards.review.into(), "review", &subject.id);
    }
    points
}

pub(super) fn adjust(machine: &mut Machine, who: &Principal, adjustment: AdjustPoints) -> Result<(), Refusal> {
    let AdjustPoints { member_id, points, reason } = adjustment;
    who.require_admin()?;
    if who.is(&member_id) {
        return Err(Say::OwnWork.into());
    }
    if !(1..=MAX_ADJUSTMENT).contains(&points.unsigned_abs()) {
        return Err(Say::Invalid.with("field", "points").with("example", format!("±1 … ±{MAX_ADJUSTMENT}")));
    }
    if !(1..=MAX_REASON_CHARS).contains(&reason.trim().chars().count()) {
        return Err(Say::Invalid
            .with("field", "reason")
            .with_phrase("example", Say::ShortText.with("limit", MAX_REASON_CHARS)));
    }
    require_funds(machine, &member_id, -points)?;
    enter(machine, LedgerRow { actor: who.label.clone(), ..row(&member_id, points, "adjustment", reason.trim()) });
    machine.effects.push(Effect::Answer(Say::Adjusted.with("member", member_id).with("points", format!("{points:+}"))));
    Ok(())
}

pub(super) fn redeem(machine: &mut Machine, who: &Principal, wanted: &str) -> Result<(), Refusal> {
    let (member, rewards) = (who.require_creator()?, &machine.rules.rewards);
    let offer = rewards.shop.iter().find(|(item, _)| item.to_lowercase() == wanted.trim().to_lowercase());
    let (item, &price) = offer.ok_or_else(|| Say::NoSuchItem.with("items", offers(rewards)))?;
    require_funds(machine, &member.id, price.into())?;
    pay(machine, &member.id, -i64::from(price), SPEND, item);
    let receipt = Say::Redeemed.with("member", &member.name).with("item", item).with("price", price);
    machine.effects.extend([Effect::Answer(receipt.clone()), Effect::TellOwners(receipt)]);
    Ok(())
}

fn require_funds(machine: &Machine, id: &str, price: i64) -> Result<(), Refusal> {
    let member = machine.state.members.get(id).ok_or_else(|| Say::NoSuchMember.with("id", id))?;
    if member.balance < price { Err(Say::Overdrawn.with("price", price)) } else { Ok(()) }
}

pub(super) fn pay(machine: &mut Machine, member_id: &str, points: i64, kind: &str, subject: &str) {
    enter(machine, row(member_id, points, kind, subject));
}

fn enter(machine: &mut Machine, row: LedgerRow) {
    let Some(member) = machine.state.members_mut().get_mut(&row.member_id).filter(|_| row.points != 0) else { return };
    member.balance += row.points;
    member.earned += if row.kind == SPEND { 0 } else { row.points };
    let create_time = Some(stamp(machine.now.timestamp()));
    machine.effects.push(Effect::Row(LedgerRow { create_time, balance: member.balance, ..row }));
}

fn row(member_id: &str, points: i64, kind: &str, subject: &str) -> LedgerRow {
    LedgerRow {
        member_id: member_id.into(),
        points,
        kind: kind.into(),
        subject: subject.into(),
        ..LedgerRow::default()
    }
}

fn reward(subject: &Submission, rewards: &GuildRewards) -> (&'static str, i64) {
    let (kind, rate, above) = match &subject.text().score {
        Some(score) => ("article", rewards.per_score_point, i64::from(score.total - score.pass_mark)),
        None => {
            let marks: Vec<i64> =
                subject.reviews.iter().filter_map(|review| review.consistency).map(i64::from).collect();
            let mean = marks.iter().sum::<i64>().checked_div(marks.len() as i64).unwrap_or(ORDINARY_CONSISTENCY);
            ("fiction", rewards.per_consistency_point, mean - ORDINARY_CONSISTENCY)
        }
    };
    (kind, i64::from(rewards.publication) + i64::from(rate) * above.max(0))
}

pub fn offers(rewards: &GuildRewards) -> String {
    let offers: Vec<_> = rewards.shop.iter().map(|(item, price)| format!("{item} ({price} P)")).collect();
    if offers.is_empty() { "-".into() } else { offers.join(", ") }
}

//! Points. A balance moves only together with a row of the ledger.

use guildhall_config::guild::GuildRewards;
use guildhall_proto::workflow::{AdjustPoints, LedgerRow, Submission};

use super::submission::Tracked;
use super::{Effect, Machine, Refusal, Standing};
use crate::wording::Say;
use guildhall_proto::stamp;

const SPEND: &str = "spend";
const ORDINARY_CONSISTENCY: i64 = 70;
const MAX_ADJUSTMENT: u64 = 1_000_000;
const MAX_REASON_CHARS: usize = 200;

impl Machine<'_> {
    /// Pays the author, unless the text replaces one that was paid for, and the reviewers. Returns the author's points.
    pub(super) fn pay_for_publication(&mut self, subject: &Submission, is_update: bool) -> i64 {
        let rewards = &self.rules.rewards;
        let (kind, points) = reward(subject, rewards);
        let points = if is_update { 0 } else { points };
        self.pay(&subject.author, points, kind, &subject.id);
        for reviewer in &subject.payable_reviewers {
            self.pay(reviewer, rewards.review.into(), "review", &subject.id);
        }
        points
    }

    pub(super) fn adjust(&mut self, who: &Standing, adjustment: AdjustPoints) -> Result<(), Refusal> {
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
                .with("example", format!("1 … {MAX_REASON_CHARS} characters")));
        }
        self.require_funds(&member_id, -points)?;
        self.enter(LedgerRow { actor: who.label.clone(), ..row(&member_id, points, "adjustment", reason.trim()) });
        self.effects
            .push(Effect::Answer(Say::Adjusted.with("member", member_id).with("points", format!("{points:+}"))));
        Ok(())
    }

    pub(super) fn redeem(&mut self, who: &Standing, wanted: &str) -> Result<(), Refusal> {
        let (member, rewards) = (who.require_creator()?, &self.rules.rewards);
        let offer = rewards.shop.iter().find(|(item, _)| item.to_lowercase() == wanted.trim().to_lowercase());
        let (item, &price) = offer.ok_or_else(|| Say::NoSuchItem.with("items", offers(rewards)))?;
        self.require_funds(&member.id, price.into())?;
        self.pay(&member.id, -i64::from(price), SPEND, item);
        let receipt = Say::Redeemed.with("member", &member.name).with("item", item).with("price", price);
        self.effects.extend([Effect::Answer(receipt.clone()), Effect::TellOwners(receipt)]);
        Ok(())
    }

    fn require_funds(&self, id: &str, price: i64) -> Result<(), Refusal> {
        let member = self.state.members.get(id).ok_or_else(|| Say::NoSuchMember.with("id", id))?;
        if member.balance < price { Err(Say::Overdrawn.with("price", price)) } else { Ok(()) }
    }

    pub(super) fn pay(&mut self, member_id: &str, points: i64, kind: &str, subject: &str) {
        self.enter(row(member_id, points, kind, subject));
    }

    fn enter(&mut self, row: LedgerRow) {
        let Some(member) = self.state.members.get_mut(&row.member_id).filter(|_| row.points != 0) else { return };
        member.balance += row.points;
        member.earned += if row.kind == SPEND { 0 } else { row.points };
        let create_time = Some(stamp(self.now.timestamp()));
        self.effects.push(Effect::Row(LedgerRow { create_time, balance: member.balance, ..row }));
    }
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

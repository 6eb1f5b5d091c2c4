//! Members, their writer bots and their personas.

use guildhall_config::{Descriptor, EXAMPLE_PLATFORM};
use guildhall_domain::PersonId;
use guildhall_proto::workflow::{Member, MemberRole, MemberStatus, RegisterWriterBot, SaveMember};

use super::actor::is_creator;
use super::{Effect, Machine, Principal, Refusal, ledger};
use crate::wording::Say;

const MAX_MEMBERS: usize = 1000;
const MAX_ID_BYTES: usize = 32;
const MAX_NAME_CHARS: usize = 60;
/// Of accounts, bots, domains and personas, each.
const MAX_LISTED: usize = 10;

pub(super) fn save_member(machine: &mut Machine, who: &Principal, change: SaveMember) -> Result<(), Refusal> {
    who.require_admin()?;
    let mut member = match machine.state.members_mut().remove(&change.id) {
        Some(_) if !change.referred_by.is_empty() => {
            return Err(Say::Invalid.with("field", "referrer").with_phrase("example", Say::OnlyWhenAdded));
        }
        Some(member) => member,
        None => new_member(machine, &change)?,
    };
    if [member.role(), change.role()].contains(&MemberRole::Admin) && !who.is_owner {
        return Err(Say::NotOwner.into());
    }
    let was_creator = is_creator(&member) && member.onboarded;
    if change.role() != MemberRole::Unspecified {
        member.role = change.role;
    }
    if change.status() != MemberStatus::Unspecified {
        member.status = change.status;
    }
    if !change.name.is_empty() {
        member.name = plain_name("name", &change.name)?;
    }
    if !change.domains.is_empty() {
        let domains = change.domains.iter().map(|domain| plain_name("domains", &domain.to_lowercase()));
        member.domains = domains.collect::<Result<_, _>>()?;
        require_few("domains", &member.domains)?;
    }
    member.accounts.retain(|account| !change.remove_accounts.contains(account));
    member.bots.retain(|account| !change.remove_accounts.contains(account));
    for account in change.add_accounts {
        if !member.accounts.contains(&account) {
            require_free(machine, &account)?;
            member.accounts.push(account);
            require_few("accounts", &member.accounts)?;
        }
    }
    if is_creator(&member) && !was_creator {
        onboard(machine, &mut member)?;
    }
    machine.effects.push(Effect::Answer(Say::MemberSaved.with("id", &member.id)));
    machine.state.members_mut().insert(member.id.clone(), member);
    Ok(())
}

fn new_member(machine: &Machine, SaveMember { id, referred_by, .. }: &SaveMember) -> Result<Member, Refusal> {
    let is_safe = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.bytes().all(is_safe) || id == "operator" {
        return Err(Say::Invalid.with("field", "id").with("example", "min-ji_2"));
    }
    if machine.state.members.len() >= MAX_MEMBERS {
        return Err(Say::TooMany.with("what", "members").with("limit", MAX_MEMBERS));
    }
    if !referred_by.is_empty() && !machine.state.members.contains_key(referred_by) {
        return Err(Say::NoSuchMember.with("id", referred_by));
    }
    Ok(Member {
        id: id.clone(),
        name: id.clone(),
        role: MemberRole::Creator.into(),
        status: MemberStatus::Active.into(),
        referred_by: referred_by.clone(),
        ..Member::default()
    })
}

/// A referral is paid the first time only, so leaving and coming back earns nothing.
fn onboard(machine: &mut Machine, member: &mut Member) -> Result<(), Refusal> {
    let creators =
        machine.state.members.values().filter(|other| is_creator(other) && other.role() == MemberRole::Creator);
    if member.role() == MemberRole::Creator && creators.count() >= machine.rules.max_creators as usize {
        return Err(Say::TooMany.with("what", "guild.maxCreators").with("limit", machine.rules.max_creators));
    }
    if !std::mem::replace(&mut member.onboarded, true) {
        ledger::pay(machine, &member.referred_by, machine.rules.rewards.referral.into(), "referral", &member.id);
    }
    Ok(())
}

pub(super) fn register_bot(machine: &mut Machine, who: &Principal, bot: RegisterWriterBot) -> Result<(), Refusal> {
    let mut member = who.require_creator()?.clone();
    let answer = if bot.remove {
        let at = member.bots.iter().position(|known| *known == bot.account);
        member.bots.remove(at.ok_or_else(|| Say::NoSuchMember.with("id", &bot.account))?);
        Say::BotRemoved
    } else {
        require_free(machine, &bot.account)?;
        member.bots.push(bot.account.clone());
        require_few("bots", &member.bots)?;
        Say::BotSaved
    };
    machine.effects.push(Effect::Answer(answer.with("account", bot.account).with("member", &member.name)));
    machine.state.members_mut().insert(member.id.clone(), member);
    Ok(())
}

pub(super) fn register_persona(machine: &mut Machine, who: &Principal, name: &str) -> Result<(), Refusal> {
    let (mut member, name) = (who.require_creator()?.clone(), plain_name("persona", name)?);
    let mut personas = machine.state.members.values().flat_map(|member| &member.personas);
    if personas.any(|known| known.to_lowercase() == name.to_lowercase()) {
        return Err(Say::Taken.with("name", name));
    }
    machine.effects.push(Effect::Answer(Say::PersonaSaved.with("persona", &name)));
    member.personas.push(name);
    require_few("personas", &member.personas)?;
    machine.state.members_mut().insert(member.id.clone(), member);
    Ok(())
}

/// An account belongs to one member, so that one person has one vote.
fn require_free(machine: &Machine, account: &str) -> Result<(), Refusal> {
    let is_id =
        |id: &str| (1..=64).contains(&id.len()) && !id.contains(|c: char| c.is_whitespace() || "<>`".contains(c));
    if !account.parse::<PersonId>().is_ok_and(|it| Descriptor::is_source(it.platform()) && is_id(it.local_id())) {
        return Err(Say::Invalid.with("field", "account").with("example", PersonId::new(EXAMPLE_PLATFORM, "42")));
    }
    let mut known = machine.state.members.values().flat_map(|member| member.accounts.iter().chain(&member.bots));
    if known.any(|known| known == account) { Err(Say::Taken.with("name", account)) } else { Ok(()) }
}

fn plain_name(field: &str, name: &str) -> Result<String, Refusal> {
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
        return Err(Say::Invalid
            .with("field", field)
            .with_phrase("example", Say::ShortText.with("limit", MAX_NAME_CHARS)));
    }
    Ok(name.into())
}

fn require_few(what: &str, listed: &[String]) -> Result<(), Refusal> {
    if listed.len() > MAX_LISTED { Err(Say::TooMany.with("what", what).with("limit", MAX_LISTED)) } else { Ok(()) }
}

use proptest::prelude::*;
use secrecy::ExposeSecret;

use super::*;
use crate::SecretError;

const TEAM: &str = r#"{
  // The team.
  agents: { list: [{ id: "herald", name: "전령" }] },
  bindings: [
    { agentId: "herald", match: { channel: "discord", accountId: "herald", guildId: "${GUILD}" } },
  ],
  channels: { discord: { requireMention: false, token: "base-literal", accounts: {
    herald: { token: "${HERALD_TOKEN}", guilds: { "1001": { channels: { "2001": {} } } } },
    scribe: { requireMention: true },
  } } },
}"#;

fn parse(text: &str) -> Result<Document, ConfigErrors> {
    Document::parse(text, &Env::from_pairs([("GUILD", "1001")]))
}

/// The code, line and fix of a config's only error.
fn error(text: &str) -> (&'static str, Option<u32>, String) {
    let errors = parse(text).unwrap_err();
    assert_eq!(errors.len(), 1, "{errors}");
    (errors[0].code.clone().leak(), errors[0].line, errors[0].fix.clone())
}

#[test]
fn a_byte_order_mark_and_crlf_read_the_same() {
    let (clean, saved) = (parse(TEAM).unwrap(), parse(&format!("\u{feff}{}", TEAM.replace('\n', "\r\n"))).unwrap());
    assert_eq!(format!("{:?}", saved.config), format!("{:?}", clean.config));
    assert_eq!(saved.line_of("bindings[0].match.peer"), Some(5));
}

#[test]
fn an_unknown_key_gets_its_line_and_the_nearest_key() {
    assert_eq!(error("{\n  bindngs: [] }"), ("unknown-key", Some(2), "did you mean `bindings`?".into()));
    let allowed = TEAM.replace(r#""2001": {}"#, r#""2001": { allowed: false }"#);
    assert_eq!(error(&allowed), ("unknown-key", Some(8), "did you mean `enabled`?".into()));
    assert_eq!(error(&TEAM.replace("requireMention: true", "requireMentoin: true")).1, Some(9));
    assert_eq!(error(&TEAM.replace("requireMention: false", "requireMentoin: false")).1, Some(7));
}

#[test]
fn two_keys_with_one_name_are_an_error() {
    let text = "{ owners: [],\n owners: [] }";
    assert_eq!(error(text).0, "duplicate-key");
    assert_eq!(parse_json5(text).unwrap_err().line, Some(2));
}

#[test]
fn an_id_may_be_a_number_only_while_json_keeps_it_exactly() {
    let small = parse(&TEAM.replace(r#""${GUILD}""#, "1001")).unwrap();
    assert_eq!(small.config.bindings[0].matches.guild_id.as_deref(), Some("1001"));
    let (code, line, fix) = error(&TEAM.replace(r#""${GUILD}""#, "1471234567890123456"));
    assert_eq!((code, line), ("number-too-large", Some(5)));
    assert!(fix.contains("\"1471234567890123456\""), "{fix}");
}

#[test]
fn every_place_that_names_an_agent_is_checked() {
    for naming in [
        r#"bindings: [{ agentId: "harold", match: { channel: "slack" } }]"#,
        r#"tools: { agentToAgent: { edges: [{ from: "herald", to: "harold" }] } }"#,
        r#"channels: { slack: { channels: { C1: { agents: ["harold"] } }, accounts: { a: {}, b: {} } } }"#,
    ] {
        let text = format!("{{ agents: {{ list: [{{ id: 'herald' }}] }},\n{naming} }}");
        assert_eq!(error(&text), ("unknown-agent", Some(2), "did you mean \"herald\"?".into()));
    }
}

#[test]
fn an_agent_id_cannot_name_another_folder_or_agent() {
    assert_eq!(error("{ agents: { list: [{ id: '../ada' }] } }").0, "invalid-value");
    assert_eq!(error("{ agents: { list: [{ id: 'ada' }, { id: 'ada' }] } }").0, "duplicate-agent");
}

#[test]
fn an_account_takes_the_base_but_never_its_token() {
    let document = parse(TEAM).unwrap();
    let [default, herald, scribe] = document.config.channels.accounts() else { panic!("three accounts") };
    assert_eq!((default.id.as_str(), herald.common.require_mention), ("default", Some(false)));
    assert_eq!(herald.path_of("requireMention"), "channels.discord.requireMention");
    assert_eq!((scribe.common.require_mention, &scribe.tokens[0]), (Some(true), &None));
}

#[test]
fn a_literal_secret_is_masked_yet_resolves_from_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path());
    std::fs::write(home.config_file(), TEAM).unwrap();
    let env = Env::load(&home).unwrap();
    let masked = Document::load(&home, &env).unwrap().masked_text().to_owned();
    assert!(!masked.contains("base-literal") && masked.contains("${HERALD_TOKEN}"));

    let stored = Document::parse(&masked, &env).unwrap();
    let token = |index: usize| env.resolve(stored.config.channels.accounts()[index].tokens[0].as_ref().unwrap());
    assert_eq!(token(0).unwrap().expose_secret(), "base-literal");
    assert!(matches!(token(1), Err(SecretError::Unset { variable, .. }) if variable == "HERALD_TOKEN"));

    std::fs::write(home.env_file(), "\u{feff}HERALD_TOKEN=abc\r\n").unwrap();
    env.reload().unwrap();
    assert_eq!(token(1).unwrap().expose_secret(), "abc");
}

#[test]
fn an_error_never_shows_a_secret() {
    let shown = parse("{ channels: { discord: { tokn: 1, token: 'hunter2' } } }").unwrap_err().to_string();
    assert!(shown.contains("tokn") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn an_error_never_shows_a_variables_value() {
    let text = "{ bindings: [{ agentId: '${KEY}', match: { channel: 'slack' } }] }";
    let errors = Document::parse(text, &Env::from_pairs([("KEY", "sk-\"hunter2")])).unwrap_err();
    assert_eq!(errors[0].message, "there is no agent \"${KEY}\"");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn any_slip_of_the_hand_parses_or_gets_a_fix(at in 0..TEAM.chars().count(), typed in "[{}\\[\\]:,'\"$a1한\n]?") {
        let mut text: String = TEAM.chars().take(at).collect();
        text.push_str(&typed);
        text.extend(TEAM.chars().skip(at + 1));
        match parse(&text) {
            Ok(document) => prop_assert!(parse(document.masked_text()).is_ok()),
            Err(errors) => prop_assert!(!errors.is_empty() && errors.iter().all(|error| !error.fix.is_empty())),
        }
    }
}

#[test]
fn fuzz_configs() {
    let small = "{agents: {list: [{id: 'a', groupChat: {mentionPatterns: ['(a{9}|\\\\w){9}']}}]}, /* b */ c: [[0x1f, \"${A}\"]]}";
    guildhall_fuzz::fuzz(&[TEAM, small], |text| {
        crate::parse_json5(text).ok();
        match parse(text) {
            Ok(document) => assert!(parse(document.masked_text()).is_ok()),
            Err(errors) => assert!(errors.iter().all(|error| !error.fix.is_empty())),
        }
    });
}

#[test]
fn the_deepest_nesting_that_parses_fits_the_stack() {
    for depth in [500, 100_000] {
        let text = format!("{}1{}", "{a:".repeat(depth), "}".repeat(depth));
        assert_eq!((crate::parse_json5(&text).is_ok(), parse(&text).is_ok()), (depth == 500, false));
    }
}

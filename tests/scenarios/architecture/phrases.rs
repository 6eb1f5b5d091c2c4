//! Every phrase is there in both languages, and is given the values that it needs.

use std::collections::{BTreeMap, BTreeSet};

use fluent_syntax::ast::Entry;
use regex::Regex;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprAssign, ExprLit, Lit, Token};

use super::{Source, product};

type Variables = BTreeSet<String>;

/// The variables of each phrase in a Fluent file, with those of the phrases that it includes.
fn phrases(file: &Source) -> BTreeMap<String, Variables> {
    let resource = fluent_syntax::parser::parse(file.text.as_str());
    let resource = resource.unwrap_or_else(|(_, errors)| panic!("{}: {errors:?}", file.path));
    let reference = Regex::new(r#"(Variable|Message)Reference \{ id: Identifier \{ name: "([^"]+)""#).unwrap();
    let mut patterns = BTreeMap::new();
    for entry in &resource.body {
        if let Entry::Message(message) = entry {
            let earlier = patterns.insert(message.id.name, format!("{:?}", message.value));
            assert_eq!(earlier, None, "{} has {} twice", file.path, message.id.name);
        }
    }
    let variables_of = |id: &str| {
        let (mut variables, mut unread) = (Variables::new(), vec![id]);
        while let Some(id) = unread.pop() {
            for (_, [kind, name]) in reference.captures_iter(&patterns[id]).map(|found| found.extract()) {
                match kind {
                    "Message" => unread.push(name),
                    _ => variables.extend([name.to_owned()]),
                }
            }
        }
        variables
    };
    patterns.keys().map(|id| ((*id).to_owned(), variables_of(id))).collect()
}

/// The id and the values of each `say!` in a file.
fn uses(file: &Source) -> Vec<(String, Variables)> {
    let read = |(at, _): (usize, &str)| {
        let rest = &file.text[at..];
        // The call ends at the first bracket up to which it parses.
        let call = rest.match_indices(')').find_map(|(end, _)| syn::parse_str::<syn::Macro>(&rest[..=end]).ok())?;
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
        let Expr::Lit(ExprLit { lit: Lit::Str(id), .. }) = arguments.get(1)? else { return None };
        let name = |argument: &Expr| match argument {
            Expr::Assign(ExprAssign { left, .. }) if let Expr::Path(name) = &**left => {
                name.path.get_ident().map(ToString::to_string)
            }
            _ => None,
        };
        Some((id.value(), arguments.iter().filter_map(name).collect()))
    };
    file.text.match_indices("say!(").filter_map(read).collect()
}

#[test]
fn each_phrase_is_in_both_languages_and_each_use_fills_it() {
    let (files, mut faults, mut checked) = (product(), Vec::new(), 0);
    for folder in files.iter().filter_map(|file| file.path.strip_suffix("locales/en.ftl")) {
        let [english, korean] = ["en.ftl", "ko.ftl"].map(|end| -> BTreeMap<_, _> {
            files
                .iter()
                .filter(|file| file.path.starts_with(folder) && file.path.ends_with(end))
                .flat_map(phrases)
                .collect()
        });
        assert!(english.keys().eq(korean.keys()), "the two languages of {folder} differ in their ids");
        for file in files.iter().filter(|file| file.path.starts_with(&format!("{folder}src/"))) {
            for (id, given) in uses(file) {
                // A language may leave a value out, as Korean does with a number that only chooses a plural.
                let needed: Option<Variables> = english.get(&id).map(|variables| variables | &korean[&id]);
                if needed.as_ref() != Some(&given) {
                    faults.push(format!("{}: {id} needs {needed:?}, and is given {given:?}", file.path));
                }
                checked += 1;
            }
        }
    }
    assert!(checked > 0 && faults.is_empty(), "{faults:#?}");
}

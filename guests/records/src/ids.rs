use records_core::{Allocation, Args, Error, Records, Result, Server, Tool};
use serde_json::{Value, json};

pub const SERVER: Server = Server {
    name: "id-management",
    tools: &[
        Tool::read(
            "generate_id",
            "kind: text, slug_text?: text, allocation_mode: text = pair, intent_text?: text",
            "Makes an unused id for a kind, and reserves nothing. The mode is pair, double_adjective or counted. \
             The slug comes from `slug_text`, or else from `intent_text`.",
            |records, args| {
                let (kind, mode) = (known_kind(records, args)?, Allocation::named(args.text("allocation_mode"))?);
                let slug = args.filled("slug_text").unwrap_or(args.text("intent_text"));
                Ok(json!({ "id": records.new_id(&kind, slug, mode)?, "kind": kind }))
            },
        ),
        Tool::read("validate_id", "id: text", "Checks the shape of an id, and takes it apart.", validate),
        Tool::read("list_used_ids", "kind?: text, limit: page = 200", "Lists ids in order.", |records, args| {
            let ids = records.ids(args.text("kind"))?.into_iter().map(Ok);
            args.page(ids, |(id, kind)| Ok(json!({ "id": id, "kind": kind })))
        }),
        Tool::read("format_info", "", "Tells how new ids are formed, and each kind's prefix.", |records, _| {
            let format = records.id_format()?;
            Ok(json!({ "format": format.format, "word_style": format.word_style, "datetime_prefix": format.has_time,
                "slug": format.has_slug, "prefixes": records.prefixes()? }))
        }),
        Tool::read(
            "vocabulary_status",
            "kind?: text, intent_text?: text, allocation_mode: text = pair",
            "Tells how many word tokens there are for ids, and how many records there are. One vocabulary serves \
             every intent.",
            |records, args| {
                let (adjectives, nouns, capacity) = Allocation::named(args.text("allocation_mode"))?.sizes();
                let kind = args.filled("kind").map(|_| known_kind(records, args)).transpose()?;
                Ok(json!({ "kind": kind, "allocation_mode": args.text("allocation_mode"), "adjectives": adjectives,
                    "nouns": nouns, "capacity": capacity, "used": records.count(kind.as_deref().unwrap_or(""))? }))
            },
        ),
    ],
};

fn known_kind(records: &Records, args: &Args) -> Result<String> {
    let (kinds, wanted): (Vec<_>, _) = (records.prefixes()?.into_keys().collect(), args.text("kind"));
    let known = kinds.iter().find(|kind| kind.eq_ignore_ascii_case(wanted)).cloned();
    known.ok_or_else(|| Error::new(format!("\"{wanted}\" is an unknown kind. Use one of: {}.", kinds.join(", "))))
}

fn validate(records: &mut Records, args: &Args) -> Result<Value> {
    let (id, invalid) = (args.text("id"), |reason: &str| Ok(json!({ "valid": false, "reason": reason })));
    let is_plain = |part: &str| !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let Some((prefix, rest)) = id.split_once('-').filter(|_| id.split('-').all(is_plain)) else {
        return invalid("An id is a prefix and more, in ASCII letters, digits and _, with single hyphens between.");
    };
    let Some((kind, _)) = records.prefixes()?.into_iter().find(|(_, known)| known == prefix) else {
        return invalid(&format!("No kind has the prefix {prefix}."));
    };
    let is_a_time = |part: &str| part.len() == 13 && part.split('_').all(|digits| digits.parse::<u32>().is_ok());
    let (time, rest) =
        rest.split_once('-').filter(|(time, _)| is_a_time(time)).map_or((None, rest), |it| (Some(it.0), it.1));
    let parts: Vec<_> = rest.split('-').collect();
    let is_hex = |(part, length): (&&str, usize)| part.len() == length && part.chars().all(|it| it.is_ascii_hexdigit());
    let (format, length) = match parts.iter().zip([8, 4, 4]).filter(|pair| is_hex(*pair)).count() {
        3 => ("uuid", 3),
        _ if parts[0].contains(char::is_uppercase) => ("word", 1),
        _ => ("word", parts.len().min(2)),
    };
    let slug = Some(parts[length..].join("-")).filter(|slug| !slug.is_empty());
    Ok(json!({ "valid": true, "id": id, "kind": kind, "prefix": prefix, "datetime": time, "format": format,
        "body": parts[..length].join("-"), "slug": slug }))
}

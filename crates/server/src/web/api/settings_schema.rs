//! A JSON Schema of `.coverline.toml` for editors, made from the types that read the file.

use coverline_core::settings::Settings;
use serde_json::{Map, Value, json};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::web::input::Json;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_settings_schema))
}

/// Get the JSON Schema of `.coverline.toml`
#[utoipa::path(get, path = "/api/v2/settings.schema.json", responses((status = OK, body = Object)))]
async fn get_settings_schema() -> Json<Value> {
    Json(schema())
}

fn schema() -> Value {
    let mut named = Vec::new();
    Settings::schemas(&mut named);
    let named: Map<_, _> = named.into_iter().map(|(name, schema)| (name, json!(schema))).collect();
    let mut schema = standing_alone(&json!(Settings::schema()), &named);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("Coverline's settings");
    schema
}

/// Puts each referred schema in its place and joins the parts of a table, so that an unknown key can be refused.
fn standing_alone(schema: &Value, named: &Map<String, Value>) -> Value {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().map(|item| standing_alone(item, named)).collect(),
        other => return other.clone(),
    };
    let mut whole = Map::new();
    let referred = schema["$ref"].as_str().and_then(|address| named.get(address.rsplit('/').next()?));
    let parts = referred.into_iter().chain(schema["allOf"].as_array().into_iter().flatten());
    let parts = parts.filter_map(|part| standing_alone(part, named).as_object().cloned()).flatten();
    let own = fields.iter().filter(|(key, _)| !matches!(key.as_str(), "$ref" | "allOf" | "default"));
    for (key, value) in parts.chain(own.map(|(key, value)| (key.clone(), standing_alone(value, named)))) {
        match (whole.get_mut(&key), value) {
            (Some(Value::Object(known)), Value::Object(more)) if key == "properties" => known.extend(more),
            (_, value) => drop(whole.insert(key, value)),
        }
    }
    if whole.contains_key("properties") {
        whole.insert("additionalProperties".to_owned(), false.into());
    }
    whole.into()
}

#[cfg(test)]
mod tests {
    use coverline_core::settings::Rules;

    use super::*;

    #[test]
    fn it_has_every_key_and_no_other() {
        let (schema, keys) = (schema(), |table: &Value| table.as_object().unwrap().keys().cloned().collect::<Vec<_>>());
        assert_eq!(keys(&schema["properties"]), keys(&json!(Settings::default())));
        let rules = &schema["properties"]["components"]["additionalProperties"];
        assert_eq!(keys(&rules["properties"]), keys(&json!(Rules::default())));
        assert_eq!(
            (&rules["additionalProperties"], &rules["properties"]["min_patch"]["maximum"]),
            (&json!(false), &json!(100))
        );
        assert!(!schema.to_string().contains("$ref") && schema["required"].is_null());
    }
}

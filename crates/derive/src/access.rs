//! `#[access(...)]`: the bearing of a model's fields on access.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Attribute, Error, Fields, Result};

const WORDS: [&str; 4] = ["modelled", "inert", "unknown", "by_keys"];

#[derive(Default)]
pub struct Bearings {
    /// The word for the type, and for each field that is not named.
    whole: Option<Ident>,
    /// Each named field, with its word.
    named: Vec<(Ident, Ident)>,
}

impl Bearings {
    pub fn parse(attributes: &[Attribute], fields: &Fields) -> Result<Self> {
        let mut bearings = Self::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident("access")) {
            attribute.parse_nested_meta(|meta| {
                let word = meta.path.require_ident()?.clone();
                if !WORDS.iter().any(|it| word == it) {
                    return Err(meta.error(format!("write one of {}", WORDS.join(", "))));
                }
                if meta.input.peek(syn::token::Paren) {
                    return meta.parse_nested_meta(|field| {
                        bearings.named.push((field.path.require_ident()?.clone(), word.clone()));
                        Ok(())
                    });
                }
                if word == "modelled" {
                    return Err(meta.error("name each field that is modelled"));
                }
                bearings.whole = Some(word);
                Ok(())
            })?;
        }
        for (name, _) in &bearings.named {
            if !fields.iter().any(|field| field.ident.as_ref() == Some(name)) {
                return Err(Error::new(name.span(), "the model has no such field"));
            }
        }
        Ok(bearings)
    }

    /// An expression for the `Option<Bearing>` of the type itself.
    pub fn of_type(&self) -> TokenStream {
        self.whole.as_ref().map_or(quote!(None), |word| {
            let bearing = variant(word);
            quote!(Some(#bearing))
        })
    }

    /// The call that declares a field's bearing. Without one, a flattened model keeps its own.
    pub fn call_for(&self, field: &Ident) -> Option<TokenStream> {
        let named = self.named.iter().find(|(name, _)| name == field).map(|(_, word)| word);
        let bearing = variant(named.or(self.whole.as_ref())?);
        Some(quote!(.bearing(#bearing)))
    }
}

fn variant(word: &Ident) -> TokenStream {
    let variant = Ident::new(&word.to_string().to_upper_camel_case(), word.span());
    quote!(::palisade_model::Bearing::#variant)
}

"""Hides the user names and credentials that programs put in their agent strings."""

import re

from smds_cli.pages.tokens import TOKEN

USER = "{user}"

_QUERY = re.compile(r"\?[^\s)]+")
_URL_LOGIN = re.compile(r"://[^\s/:]*+:(?!\d+/)\S{0,200}@")
_AT, _DOT = (rf" ?[(\[{{<]{word}[)\]}}>] ?" for word in ("at", "dot"))
_SPELT_EMAIL = re.compile(
    rf"(?<![\w.+-])[\w.+-]++(?:{_AT}| at (?=[\w.-]++(?: dot |{_DOT})))"
    rf"[\w-]++(?:(?:\.|{_DOT}| dot )[\w-]++)+",
    re.I,
)
_SPELT_AT = re.compile(r"[(\[{< ](?:at|AT|At)[)\]}> ]")
_VALUE = r"""(?!https?:|\{)(?:"[^"]*+"|'[^']*+'|[^\s;,)\]&"']+)"""
_GIVEN = r"""["']? ?[=:] ?"""
_SECRET = re.compile(
    rf"((?:(?:password|passwd|secret|token|(?<![a-z])(?:pass|pwd|(?:api)?key|auth|sid)"
    rf"|session(?:[_-]?id)?|authorization){_GIVEN}(?:basic |bearer )?|bearer )){_VALUE}",
    re.I,
)
_USER_NAME = re.compile(
    rf"((?<![a-z])(?:user(?:[_. -]?(?:name|id))?|login|uid|account|owner){_GIVEN}"
    rf"|(?<![\w-])user(?:name)?[ /](?![\d.]+\b|agent)){_VALUE}",
    re.I,
)
_HOME = re.compile(r"((?:[/\\](?:home|users?)[/\\]++|(?<!\w)u/|/~|(?<![\w}])@))[\w.-]+", re.I)
_AT_MACHINE = re.compile(r"(?<![\w.{-])[\w.-]++(?=@(?:[A-Za-z]|\d+\.\d+\.\d+\.\d))")
# Most agents have none of these, and looking for them is far quicker than the patterns above.
_SECRET_HINT = re.compile("pass|pwd|secret|token|key|auth|sid|session|bearer")
_USER_HINT = re.compile("user|login|uid|account|owner|home|u/|~|@")


def without_url_login(text: str) -> str:
    """Comes before e-mail addresses are masked, as the end of a login looks like one."""
    return _URL_LOGIN.sub(f"://{USER}@", text) if "@" in text else text


def without_credentials(agent: str) -> str:
    agent = without_url_login(agent)
    agent = _QUERY.sub("?…", agent) if "?" in agent else agent
    agent = _SPELT_EMAIL.sub("{email}", agent) if _SPELT_AT.search(agent) else agent
    return without_secrets(agent)


def without_secrets(text: str) -> str:
    """Masks the value after a label such as `password=`."""
    return _SECRET.sub(rf"\1{TOKEN}", text) if _SECRET_HINT.search(text.lower()) else text


def without_user_names(agent: str) -> str:
    if not _USER_HINT.search(agent.lower()):
        return agent
    return _AT_MACHINE.sub(USER, _USER_NAME.sub(rf"\1{USER}", _HOME.sub(rf"\1{USER}", agent)))

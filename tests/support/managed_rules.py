"""Restrictions that managed Redis enforces and a local server does not, for every service test."""

from functools import cache
from hashlib import sha1

from redis.crc import key_slot

from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.pipeline import CommandTemplate
from rankboard.redis_store.script_loader import SCRIPTS_BY_SHA

MAX_ARGUMENTS = 3999
# ElastiCache Serverless lists each of these as supported. DEL is omitted because it blocks.
SUPPORTED_COMMANDS = """
    CLUSTER
    EVALSHA INFO PING EXISTS EXPIRE PEXPIRE RENAME UNLINK GET INCR SET SADD SISMEMBER SPOP SREM
    HDEL HEXISTS HGET HGETALL HINCRBY HKEYS HLEN HMGET HRANDFIELD HSCAN HSET HSETNX HVALS
    XADD XDEL XRANGE XTRIM ZADD ZCARD ZLEXCOUNT ZMSCORE ZPOPMIN ZRANGE ZRANK ZREM ZSCAN ZSCORE
    SMEMBERS SSCAN ZREMRANGEBYSCORE INCRBY XLEN
    APPEND GETRANGE PERSIST
""".split()  # noqa: SIM905

# On one line, so that the script's line numbers stay the same.
GUARD = f"""
local declared, real = {{}}, redis
local supported = {{ {", ".join(f"{name} = true" for name in SUPPORTED_COMMANDS)} }}
for _, key in ipairs(KEYS) do declared[key] = true end
local redis = setmetatable({{ call = function(name, ...)
  assert(supported[name], 'unsupported command ' .. name)
  local count = select('#', ...)
  assert(count < {MAX_ARGUMENTS}, 'too many arguments to ' .. name)
  for index = 1, (name == 'UNLINK' or name == 'EXISTS' or name == 'RENAME') and count or 1 do
    assert(declared[select(index, ...)], 'undeclared key in ' .. name)
  end
  return real.call(name, ...)
end }}, {{ __index = real }})
""".replace("\n", " ")


@cache
def register_guarded_script(sha):
    script = SCRIPTS_BY_SHA[sha]
    first_line, _, body = script.source.partition("\n")
    source = f"{first_line}\n{GUARD}{body}"
    guarded_sha = sha1(source.encode()).hexdigest().encode()
    SCRIPTS_BY_SHA[guarded_sha] = script._replace(sha=guarded_sha, source=source)
    return guarded_sha


def check_command(slot, command):
    name, *arguments = command
    assert name.decode() in SUPPORTED_COMMANDS
    assert len(command) <= MAX_ARGUMENTS
    keys = [] if name in (b"CLUSTER", b"INFO") else arguments[:1]
    if name == b"EVALSHA":
        sha, key_count, *keys_and_arguments = arguments
        keys = keys_and_arguments[:key_count]
        command = (name, register_guarded_script(sha), key_count, *keys_and_arguments)
        assert keys
    assert all(key_slot(key.encode()) == slot for key in keys)
    return command


def execute_template_as_pipeline(client, slot, template, arguments):
    """Replaces RedisClient.execute_template, so that `execute_pipelines` receives every command."""
    return client.execute(slot, (*template.head, *arguments))


def enforce_rules(monkeypatch):
    """Return a list that receives the command count of each round trip."""
    round_trips, execute_pipelines = [], RedisClient.execute_pipelines
    execute_pipeline, execute_template = RedisClient.execute_pipeline, RedisClient.execute_template

    def execute_checked_pipelines(client, pipelines, on_sent=None):
        round_trips.append(sum(len(pipeline.commands) for pipeline in pipelines))
        for pipeline in pipelines:
            pipeline.commands = [
                check_command(pipeline.slot, command) for command in pipeline.commands
            ]
        execute_pipelines(client, pipelines, on_sent)

    def execute_checked_template(client, slot, template, arguments):
        # A test that intercepts pipelines must receive this command too.
        is_intercepted = RedisClient.execute_pipelines is not execute_checked_pipelines
        if is_intercepted or client.execute_pipeline != execute_pipeline.__get__(client):
            return execute_template_as_pipeline(client, slot, template, arguments)
        round_trips.append(1)
        head = check_command(slot, (*template.head, *arguments))[: len(template.head)]
        return execute_template(client, slot, CommandTemplate(head, len(arguments)), arguments)

    monkeypatch.setattr(RedisClient, "execute_pipelines", execute_checked_pipelines)
    monkeypatch.setattr(RedisClient, "execute_template", execute_checked_template)
    return round_trips

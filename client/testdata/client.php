<?php
// The safe fill, the versions and the Bloom filter of docs/client.md, in PHP.

const RESERVED = "\xFFtailrace:";
const LEASE = RESERVED . 'lease:';
const ESCAPE = RESERVED . 'value:';

interface Store
{
    public function get(string $key): ?string;
    public function add(string $key, string $entry, int $seconds): void;
    /** Sets the key if it still holds the lease. With 0 seconds, deletes it instead. */
    public function swap(string $key, string $lease, string $entry, int $seconds): void;
}

final class RedisStore implements Store
{
    private const SWAP = <<<'LUA'
        if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
        if ARGV[3] == '0' then return redis.call('DEL', KEYS[1]) end
        redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
        return 1
        LUA;

    public function __construct(private Redis $redis) {}

    public function get(string $key): ?string
    {
        $this->redis->clearLastError();
        $entry = $this->redis->get($key);
        if ($error = $this->redis->getLastError()) {
            throw new RuntimeException($error);
        }
        return $entry === false ? null : $entry;
    }

    public function add(string $key, string $entry, int $seconds): void
    {
        $this->redis->set($key, $entry, ['nx', 'px' => $seconds * 1000]);
    }

    public function swap(string $key, string $lease, string $entry, int $seconds): void
    {
        $this->redis->eval(self::SWAP, [$key, $lease, $entry, $seconds * 1000], 1);
    }
}

final class MemcachedStore implements Store
{
    private Memcached $memcached;

    /** @param $servers list of [host, port, weight] */
    public function __construct(array $servers)
    {
        $this->memcached = new Memcached();
        $this->memcached->setOptions([Memcached::OPT_LIBKETAMA_COMPATIBLE => true, Memcached::OPT_COMPRESSION => false]);
        $this->memcached->addServers($servers);
    }

    public function get(string $key): ?string
    {
        $entry = $this->memcached->get($key);
        $this->expect(Memcached::RES_NOTFOUND);
        return $entry === false ? null : $entry;
    }

    public function add(string $key, string $entry, int $seconds): void
    {
        $this->memcached->add($key, $entry, $seconds + 1);
        $this->expect(Memcached::RES_NOTSTORED);
    }

    public function swap(string $key, string $lease, string $entry, int $seconds): void
    {
        $item = $this->memcached->get($key, null, Memcached::GET_EXTENDED);
        if ($item && $item['value'] === $lease) {
            // libmemcached sends no negative expiry. One above 30 days is a date, here in 1970.
            $this->memcached->cas($item['cas'], $key, $entry, $seconds ? $seconds + 1 : 2592001);
        }
    }

    private function expect(int $code): void
    {
        if (!in_array($this->memcached->getResultCode(), [Memcached::RES_SUCCESS, $code])) {
            throw new RuntimeException($this->memcached->getResultMessage());
        }
    }
}

final class Cache
{
    public function __construct(private Store $store, private int $ttl = 3600, private int $absentTtl = 10, private int $lease = 5) {}

    /** Returns the key's value, or null if there is no such row. So does $load. */
    public function fetch(string $key, callable $load): ?string
    {
        $seen = [];
        $pause = 1000;
        while (true) {
            $entry = $this->store->get($key);
            if ($entry === null) {
                $lease = LEASE . bin2hex(random_bytes(16));
                $began = hrtime(true);
                $this->store->add($key, $lease, $this->lease);
                if ($this->store->get($key) === $lease) {
                    return $this->fill($key, $lease, $began, $load);
                }
            } elseif (str_starts_with($entry, LEASE)) {
                $seen[$entry] = true;
                if (count($seen) > 3) {
                    return $load();
                }
                usleep($pause);
                $pause = min(2 * $pause, 50000);
            } elseif (str_starts_with($entry, ESCAPE)) {
                return substr($entry, strlen(ESCAPE));
            } else {
                return $entry === 'null' ? null : $entry;
            }
        }
    }

    private function fill(string $key, string $lease, int $began, callable $load): ?string
    {
        [$entry, $seconds] = ['', 0];
        try {
            $value = $load();
            if (hrtime(true) - $began < $this->lease * 1e9) {
                [$entry, $seconds] = match (true) {
                    $value === null => ['null', $this->absentTtl],
                    $value === 'null', str_starts_with($value, RESERVED) => [ESCAPE . $value, $this->ttl],
                    default => [$value, $this->ttl],
                };
            }
            return $value;
        } finally {
            $this->store->swap($key, $lease, $entry, $seconds);
        }
    }

    public function fetchVersioned(string $versionKey, string $key, callable $load): ?string
    {
        $token = $this->store->get($versionKey);
        if ($token === null) {
            $fresh = bin2hex(random_bytes(16));
            $this->store->add($versionKey, $fresh, $this->ttl);
            $token = $this->store->get($versionKey) ?? $fresh;
        }
        return $this->fetch("$key:$token", $load);
    }
}

final class Filter
{
    private array $size = [0, 0];

    public function __construct(private Redis $redis, private string $key) {}

    public function mayHold(string $member): bool
    {
        $digest = hash('sha256', $member);
        [$first, $step] = [hexdec(substr($digest, 0, 12)), hexdec(substr($digest, 12, 12))];
        for ($try = 0; $try < 2; $try++) {
            $fields = ['GET', 'u32', 0, 'GET', 'u32', 32, 'GET', 'i64', 64, 'GET', 'i64', 128];
            for ($i = 0; $i < $this->size[1]; $i++) {
                array_push($fields, 'GET', 'u1', 192 + ($first + $i * $step) % $this->size[0]);
            }
            $read = $this->redis->rawCommand('BITFIELD_RO', $this->key, ...$fields);
            [$bits, $hashes, $begun, $ended] = $read ?: [0, 0, 0, 0];
            if ($begun === 0 || $begun !== $ended || $bits === 0 || $hashes > 2048) {
                return true;
            }
            if ([$bits, $hashes] === $this->size) {
                return !in_array(0, array_slice($read, 4), true);
            }
            $this->size = [$bits, $hashes];
        }
        return true;
    }
}

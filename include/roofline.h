/* roofline.h: named regions for 'roofline run', in C and C++. There is nothing to link, and without
 * the tool a marker does nothing.
 *
 *     roofline_begin("solve");
 *     ...
 *     roofline_end("solve");
 *
 * C++ also has ROOFLINE_SCOPE("solve"), which ends with the enclosing block. Its name must last
 * that long.
 *
 * ROOFLINE_KEEP(value) makes the compiler assume that the value is read there, and that all memory
 * is read and changed. So the work that leads to it is not deleted. A variable that is not const
 * counts as changed too, so work that follows from it is not folded or hoisted out of a loop.
 * It adds no instruction. */
#ifndef ROOFLINE_H
#define ROOFLINE_H

#define ROOFLINE_INLINE_ static __inline__ __attribute__((__always_inline__, __unused__))

/* ---- Under the instrument engine: an instruction that does nothing, known by its operand ---- */

#if defined(__x86_64__)
#define ROOFLINE_MARK_(kind, name)                                                                 \
    __asm__ __volatile__("{nopl 0x52464c0" #kind "(%0)|nop DWORD PTR [%0+0x52464c0" #kind "]}"     \
                         :                                                                         \
                         : "r"(name)                                                               \
                         : "memory")
#define ROOFLINE_IN_VECTOR_ "v"
#elif defined(__aarch64__)
#define ROOFLINE_MARK_(kind, name)                                                                 \
    __asm__ __volatile__("ror xzr, %0, #4" #kind : : "r"(name) : "memory")
#define ROOFLINE_IN_VECTOR_ "w"
#else
#define ROOFLINE_MARK_(kind, name) __asm__ __volatile__("" : : "r"(name) : "memory")
#define ROOFLINE_IN_VECTOR_ "m"
#endif

/* ---- Under the counters engine: a message to the socket that ROOFLINE_MARKERS names ---- */

#ifdef __linux__
#include <errno.h>
#include <sys/syscall.h>
#endif

#if defined(__linux__) && defined(SYS_socket)

#ifdef __cplusplus
#define ROOFLINE_AS_(type, value) static_cast<type>(value)
#else
#define ROOFLINE_AS_(type, value) ((type)(value))
#endif

/* The C library's own headers would bring in names that the program may use for other things. */
extern char *roofline_getenv_(const char *) __asm__("getenv");
#ifndef ROOFLINE_SYSTEM_
extern long roofline_syscall_(long, ...) __asm__("syscall");
#define ROOFLINE_SYSTEM_ roofline_syscall_
#define ROOFLINE_INTERRUPTED_(result) ((result) < 0 && errno == EINTR)
#endif

/* Sends the kind (1 begins, 2 ends), the thread and the name. Returns the answer: 1 to go on, 2 to
 * send that name no more, or 0 if none came. */
ROOFLINE_INLINE_ int roofline_send_(const char *listener, int kind, const char *name)
{
    const long local = 1, packets_closed_on_exec = 5 | 02000000;
    struct {
        unsigned short family;
        char path[14];
    } address = {1, ""};
    struct {
        const void *start;
        __SIZE_TYPE__ bytes;
    } parts[2];
    int header[2];
    long length = 0, result, channel;
    char answer = 0;

    for (; length < 13 && listener[length]; length++)
        address.path[length + 1] = listener[length];
    header[0] = kind;
    header[1] = ROOFLINE_AS_(int, ROOFLINE_SYSTEM_(SYS_gettid));
    parts[0].start = header;
    parts[0].bytes = sizeof header;
    parts[1].start = name;
    for (parts[1].bytes = 0; parts[1].bytes < 4096 && name[parts[1].bytes];)
        parts[1].bytes++;

    channel = ROOFLINE_SYSTEM_(SYS_socket, local, packets_closed_on_exec, 0L);
    if (channel < 0)
        return 0;
    do
        result = ROOFLINE_SYSTEM_(SYS_connect, channel, &address, length + 3);
    while (ROOFLINE_INTERRUPTED_(result));
    if (result == 0 && ROOFLINE_SYSTEM_(SYS_writev, channel, parts, 2L) > 0) {
        do
            result = ROOFLINE_SYSTEM_(SYS_read, channel, &answer, 1L);
        while (ROOFLINE_INTERRUPTED_(result));
    }
    ROOFLINE_SYSTEM_(SYS_close, channel);
    return answer;
}

static __attribute__((__unused__)) int roofline_unheard_;

static __attribute__((__noinline__, __cold__, __unused__)) void roofline_tell_(int kind,
                                                                               const char *name)
{
    static unsigned long declined[256];
    const char *listener = roofline_getenv_("ROOFLINE_MARKERS"), *letter = name;
    unsigned long hash = 1, place, found = 0;
    int saved_errno = errno;

    if (!listener)
        __atomic_store_n(&roofline_unheard_, 1, __ATOMIC_RELAXED);
    if (!listener || !name)
        return;
    for (; *letter; letter++)
        hash = hash * 1000003 + ROOFLINE_AS_(unsigned char, *letter);
    for (place = hash; place != hash + 256; place++) {
        found = __atomic_load_n(&declined[place % 256], __ATOMIC_RELAXED);
        if (!found || found == hash)
            break;
    }
    if (found != hash && roofline_send_(listener, kind, name) == 2)
        __atomic_store_n(&declined[place % 256], hash, __ATOMIC_RELAXED);
    errno = saved_errno;
}

#define ROOFLINE_TELL_(kind, name)                                                                 \
    if (__builtin_expect(!__atomic_load_n(&roofline_unheard_, __ATOMIC_RELAXED), 0))               \
    roofline_tell_(kind, name)
#else
#define ROOFLINE_TELL_(kind, name) (void)0
#endif

ROOFLINE_INLINE_ void roofline_begin(const char *name)
{
    ROOFLINE_TELL_(1, name);
    ROOFLINE_MARK_(1, name);
}

ROOFLINE_INLINE_ void roofline_end(const char *name)
{
    ROOFLINE_MARK_(2, name);
    ROOFLINE_TELL_(2, name);
}

/* ---- ROOFLINE_KEEP leaves each value where it is: in its kind of register, or in memory ---- */

#if defined(__AVX512F__)
#define ROOFLINE_VECTOR_BYTES_ 64
#elif defined(__AVX__)
#define ROOFLINE_VECTOR_BYTES_ 32
#else
#define ROOFLINE_VECTOR_BYTES_ 16
#endif
/* The classes are those of __builtin_classify_type: 1 to 5 are integers and pointers, 8 is real,
 * 12 and 13 are structures and unions, and vectors are -1 or 19. */
#define ROOFLINE_FITS_GENERAL_(kind, bytes)                                                        \
    ((kind) >= 1 && (kind) <= 5 && (bytes) <= sizeof(void *))
#define ROOFLINE_FITS_VECTOR_(kind, bytes)                                                         \
    (((kind) == 8 && ((bytes) == 4 || (bytes) == 8)) ||                                            \
     (((kind) == -1 || (kind) == 19) && (bytes) >= 16 && (bytes) <= ROOFLINE_VECTOR_BYTES_))

#ifndef __cplusplus

/* C cannot ask whether an expression may be assigned to, so its text decides: x, s.x and a[i]. */
#define ROOFLINE_HAS_(text, sign) (__builtin_strchr(text, sign) != 0)
#define ROOFLINE_HAS_ANY_(text, a, b, c, d, e, f)                                                  \
    (ROOFLINE_HAS_(text, a) | ROOFLINE_HAS_(text, b) | ROOFLINE_HAS_(text, c) |                    \
     ROOFLINE_HAS_(text, d) | ROOFLINE_HAS_(text, e) | ROOFLINE_HAS_(text, f))
#define ROOFLINE_IS_VARIABLE_(text)                                                                \
    (__builtin_strcmp(text, "A") >= 0 &&                                                           \
     !(ROOFLINE_HAS_ANY_(text, '(', '+', '-', '*', '/', '%') |                                     \
       ROOFLINE_HAS_ANY_(text, '<', '>', '=', '&', '|', '^') |                                     \
       ROOFLINE_HAS_ANY_(text, '?', '~', ',', ' ', '"', '\'')))
#define ROOFLINE_SAME_(first, second) __builtin_types_compatible_p(first, second)

/* An operand that does not suit a constraint is swapped for a stand-in, in code that never runs. */
#define ROOFLINE_CHANGE_(suits, constraint, value, stand_in)                                       \
    if (suits)                                                                                     \
    __asm__ __volatile__(                                                                          \
        ""                                                                                         \
        : "+" constraint(__builtin_choose_expr(suits, value, stand_in))::"memory")
#define ROOFLINE_READ_(suits, constraint, value, stand_in)                                         \
    if (suits)                                                                                     \
    __asm__ __volatile__(""                                                                        \
                         :                                                                         \
                         : constraint(__builtin_choose_expr(suits, value, stand_in))               \
                         : "memory")

#define ROOFLINE_KEEP(value) ROOFLINE_KEEP_EXPANDED_(value)
#define ROOFLINE_KEEP_EXPANDED_(value)                                                             \
    do {                                                                                           \
        __extension__ enum {                                                                       \
            roofline_variable_ = ROOFLINE_IS_VARIABLE_(#value),                                    \
            roofline_changes_ = roofline_variable_ &&                                              \
                                !ROOFLINE_SAME_(__typeof__(value) *, const __typeof__(value) *),   \
            roofline_array_ = !ROOFLINE_SAME_(__typeof__(value), __typeof__((void)0, (value))),    \
            roofline_kind_ = roofline_array_ ? 14 : __builtin_classify_type(value),                \
            roofline_bytes_ = sizeof(__builtin_choose_expr(roofline_array_, 0, (value))),          \
            roofline_general_ = ROOFLINE_FITS_GENERAL_(roofline_kind_, roofline_bytes_),           \
            roofline_vector_ = ROOFLINE_FITS_VECTOR_(roofline_kind_, roofline_bytes_),             \
            roofline_memory_ = !roofline_general_ && !roofline_vector_,                            \
            roofline_stored_ = roofline_kind_ >= 12 && roofline_kind_ <= 13                        \
                                   ? !(ROOFLINE_HAS_(#value, '(') | ROOFLINE_HAS_(#value, '?') |   \
                                       ROOFLINE_HAS_(#value, '='))                                 \
                                   : roofline_memory_ && (roofline_variable_ || roofline_array_)   \
        };                                                                                         \
        long roofline_integer_ = 0;                                                                \
        double roofline_real_ = 0;                                                                 \
        ROOFLINE_CHANGE_(roofline_general_ &&roofline_changes_, "r", (value), roofline_integer_);  \
        ROOFLINE_READ_(roofline_general_ && !roofline_changes_, "r", (value), roofline_integer_);  \
        ROOFLINE_CHANGE_(roofline_vector_ &&roofline_changes_, ROOFLINE_IN_VECTOR_, (value),       \
                         roofline_real_);                                                          \
        ROOFLINE_READ_(roofline_vector_ && !roofline_changes_, ROOFLINE_IN_VECTOR_, (value),       \
                       roofline_real_);                                                            \
        ROOFLINE_READ_(roofline_stored_, "m", (value), roofline_integer_);                         \
        ROOFLINE_READ_(roofline_memory_ && !roofline_stored_, "rm", (value), roofline_integer_);   \
        (void)roofline_integer_;                                                                   \
        (void)roofline_real_;                                                                      \
    } while (0)

#else

extern "C++" {
#include <type_traits>

namespace roofline
{

class Scope
{
  public:
    explicit Scope(const char *name) : name_(name)
    {
        roofline_begin(name_);
    }
    ~Scope()
    {
        roofline_end(name_);
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;

  private:
    const char *name_;
};

namespace detail
{

template <class T> struct Kind {
    enum {
        value = std::is_array<T>::value || std::is_class<T>::value || std::is_union<T>::value ? 12
                : std::is_floating_point<T>::value                                            ? 8
                : std::is_scalar<T>::value                                                    ? 1
                : alignof(T) == sizeof(T)                                                     ? 19
                                                                                              : 12
    };
    typedef std::integral_constant<int, ROOFLINE_FITS_GENERAL_(value, sizeof(T))  ? 0
                                        : ROOFLINE_FITS_VECTOR_(value, sizeof(T)) ? 1
                                                                                  : 2>
        Place;
};

template <class T> ROOFLINE_INLINE_ void hold(T &value, std::integral_constant<int, 0>)
{
    __asm__ __volatile__("" : "+r"(value)::"memory");
}

template <class T> ROOFLINE_INLINE_ void hold(const T &value, std::integral_constant<int, 0>)
{
    __asm__ __volatile__("" : : "r"(value) : "memory");
}

template <class T> ROOFLINE_INLINE_ void hold(T &value, std::integral_constant<int, 1>)
{
    __asm__ __volatile__("" : "+" ROOFLINE_IN_VECTOR_(value)::"memory");
}

template <class T> ROOFLINE_INLINE_ void hold(const T &value, std::integral_constant<int, 1>)
{
    __asm__ __volatile__("" : : ROOFLINE_IN_VECTOR_(value) : "memory");
}

template <class T> ROOFLINE_INLINE_ void hold(const T &value, std::integral_constant<int, 2>)
{
    __asm__ __volatile__("" : : "m"(value) : "memory");
}

template <class T> ROOFLINE_INLINE_ void keep(T &&value)
{
    hold(static_cast<T &&>(value), typename Kind<typename std::remove_reference<T>::type>::Place());
}

} /* namespace detail */
} /* namespace roofline */
}

#define ROOFLINE_KEEP(...) ::roofline::detail::keep(__VA_ARGS__)
#define ROOFLINE_JOIN_(first, second) first##second
#define ROOFLINE_SCOPE_ON_(line, name) ::roofline::Scope ROOFLINE_JOIN_(roofline_scope_, line)(name)
#define ROOFLINE_SCOPE(name) ROOFLINE_SCOPE_ON_(__LINE__, name)

#endif
#endif

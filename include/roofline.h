/* roofline.h: named regions for 'roofline run', in C and C++. There is nothing to link, and without
 * the tool a marker does nothing.
 *
 *     roofline_begin("solve");
 *     ...
 *     roofline_end("solve");
 *
 * C++ also has ROOFLINE_SCOPE("solve"), which ends with the enclosing block.
 *
 * ROOFLINE_KEEP(variable) makes the compiler assume that the variable is read and changed there,
 * along with all memory. So work that leads to it is not deleted, and work that follows from it is
 * not hoisted out of a loop or folded. It adds no instruction. In C++ it takes expressions too. */
#ifndef ROOFLINE_H
#define ROOFLINE_H

#define ROOFLINE_INLINE_ static __inline__ __attribute__((__always_inline__, __unused__))

/* A marker is an instruction that does nothing, and that the tool knows by its operand. */
#if defined(__x86_64__)
#define ROOFLINE_MARK_(kind, name)                                                                 \
    __asm__ __volatile__("{nopl 0x52464c0" #kind "(%0)|nop DWORD PTR [%0+0x52464c0" #kind "]}"     \
                         :                                                                         \
                         : "r"(name)                                                               \
                         : "memory")
#define ROOFLINE_IN_VECTOR_ "+v"
#elif defined(__aarch64__)
#define ROOFLINE_MARK_(kind, name)                                                                 \
    __asm__ __volatile__("ror xzr, %0, #4" #kind : : "r"(name) : "memory")
#define ROOFLINE_IN_VECTOR_ "+w"
#else
#define ROOFLINE_MARK_(kind, name) __asm__ __volatile__("" : : "r"(name) : "memory")
#define ROOFLINE_IN_VECTOR_ "+m"
#endif

ROOFLINE_INLINE_ void roofline_begin(const char *name)
{
    ROOFLINE_MARK_(1, name);
}

ROOFLINE_INLINE_ void roofline_end(const char *name)
{
    ROOFLINE_MARK_(2, name);
}

/* ROOFLINE_KEEP leaves each kind of value where it is: in its kind of register, or in memory. */
#if defined(__AVX512F__)
#define ROOFLINE_VECTOR_BYTES_ 64
#elif defined(__AVX__)
#define ROOFLINE_VECTOR_BYTES_ 32
#else
#define ROOFLINE_VECTOR_BYTES_ 16
#endif
/* The classes are those of __builtin_classify_type: 1 to 5 are integers and pointers, 8 is real,
 * and vectors are -1 or 19. */
#define ROOFLINE_FITS_GENERAL_(kind, bytes)                                                        \
    ((kind) >= 1 && (kind) <= 5 && (bytes) <= sizeof(void *))
#define ROOFLINE_FITS_VECTOR_(kind, bytes)                                                         \
    (((kind) == 8 && ((bytes) == 4 || (bytes) == 8)) ||                                            \
     (((kind) == -1 || (kind) == 19) && (bytes) >= 16 && (bytes) <= ROOFLINE_VECTOR_BYTES_))

#ifndef __cplusplus

/* An operand that does not suit a constraint is swapped for a stand-in, in code that never runs. */
#define ROOFLINE_HOLD_(suits, constraint, variable, stand_in)                                      \
    if (suits) {                                                                                   \
        stand_in roofline_stand_in_ = 0;                                                           \
        __asm__ __volatile__(                                                                      \
            ""                                                                                     \
            : constraint(__builtin_choose_expr(suits, variable, roofline_stand_in_))::"memory");   \
        (void)roofline_stand_in_;                                                                  \
        break;                                                                                     \
    }
#define ROOFLINE_IS_ARRAY_(variable)                                                               \
    (!__builtin_types_compatible_p(__typeof__(variable), __typeof__((void)0, (variable))))
#define ROOFLINE_KEEP(variable)                                                                    \
    do {                                                                                           \
        ROOFLINE_HOLD_(                                                                            \
            ROOFLINE_FITS_GENERAL_(__builtin_classify_type(variable), sizeof(variable)) &&         \
                !ROOFLINE_IS_ARRAY_(variable),                                                     \
            "+r", (variable), long)                                                                \
        ROOFLINE_HOLD_(ROOFLINE_FITS_VECTOR_(__builtin_classify_type(variable), sizeof(variable)), \
                       ROOFLINE_IN_VECTOR_, (variable), double)                                    \
        __asm__ __volatile__("" : "+m"(variable)::"memory");                                       \
    } while (0)

#else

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

template <class T> ROOFLINE_INLINE_ void hold(T &value, std::integral_constant<int, 1>)
{
    __asm__ __volatile__("" : ROOFLINE_IN_VECTOR_(value)::"memory");
}

template <class T> ROOFLINE_INLINE_ void hold(T &value, std::integral_constant<int, 2>)
{
    __asm__ __volatile__("" : "+m"(value)::"memory");
}

template <class T> ROOFLINE_INLINE_ void keep(T &&value)
{
    typedef typename std::remove_cv<typename std::remove_reference<T>::type>::type Plain;
    typedef typename Kind<Plain>::Place Place;
    /* A constant may lie in read-only memory, so one that fits a register is held as a copy. */
    typedef
        typename std::conditional<std::is_const<typename std::remove_reference<T>::type>::value &&
                                      Place::value != 2,
                                  Plain, Plain &>::type Held;
    Held held = const_cast<Plain &>(value);

    hold(held, Place());
}

} /* namespace detail */
} /* namespace roofline */

#define ROOFLINE_KEEP(value) ::roofline::detail::keep(value)
#define ROOFLINE_JOIN_(first, second) first##second
#define ROOFLINE_SCOPE_ON_(line, name) ::roofline::Scope ROOFLINE_JOIN_(roofline_scope_, line)(name)
#define ROOFLINE_SCOPE(name) ROOFLINE_SCOPE_ON_(__LINE__, name)

#endif
#endif

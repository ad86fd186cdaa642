# Reads objdump's account of each build of a file, the oldest first, and decides what becomes of each symbol. Writes
# objcopy's options for each to BUILD.changes, and the entry points to entries.s.
#
# - A function that is not inline, and that every build defines, becomes a jump to the chosen build's.
# - All other code is private to its build. So no other file can be linked to it, and no other build.
# - A variable is shared, and so is a constant on which the builds agree. One that holds an address may lead to code,
#   so it is shared only as the oldest build's.
# - Static initialisers and finalisers are lists of addresses. Only the chosen build's list is called.

function change(b, option) { print option > (build[b] ".changes") }
function emit(line) { print line > "entries.s" }
function suffix(b,    text) {
    text = "." build[b]
    gsub(/-/, "_", text)
    return text
}

# The executors are in a namespace that names the build, but are laid out alike in all, and so may be parameters.
function without_build(name) {
    gsub(/[0-9][0-9]x[0-9]+_host[a-z_]+[01]+4host/, "@host", name)
    gsub(/[0-9][0-9]x[0-9]+_host[a-z_]+[01]+11pooled_host/, "@pooled_host", name)
    return name
}

function is(b, section, flag) { return flags[b, section] ~ flag }

function holds_addresses(b, name) { return is(b, section_of[b, name], "RELOC") && name !~ /^_ZTI/ }
function is_constant(b, name) {
    return is(b, section_of[b, name], "READONLY") || section_of[b, name] ~ /^\.data\.rel\.ro/
}

function settle_data(name,    b, first, agrees) {
    for (first = 1; !((first, name) in section_of); ++first) {}
    agrees = 1
    for (b = first + 1; b <= builds; ++b)
        if ((b, name) in section_of && (size_of[b, name] != size_of[first, name] || section_of[b, name] in differs))
            agrees = 0
    for (b = first; b <= builds; ++b) {
        if (!((b, name) in section_of)) continue
        if (!agrees || b > 1 && holds_addresses(b, name) && (first > 1 || is_constant(b, name)))
            change(b, "--localize-symbol=" name)
        else if (b > first) {
            change(b, "--weaken-symbol=" name)
            # Wider vectors make a compiler align arrays further.
            if (alignment[b, section_of[b, name]] > alignment[first, section_of[first, name]])
                raised[first, section_of[first, name]] = alignment[first, section_of[first, name]] = \
                    alignment[b, section_of[b, name]]
        }
    }
}

function settle_function(key,    b, name, everywhere, labelled) {
    everywhere = 1
    for (b = 1; b <= builds; ++b) if (!((b, key) in named)) everywhere = 0
    for (b = 1; b <= builds; ++b) {
        if (!((b, key) in named)) continue
        name = named[b, key]
        if (!everywhere) {
            change(b, "--localize-symbol=" name)
            continue
        }
        change(b, "--weaken-symbol=" name)
        change(b, "--add-symbol=" name suffix(b) "=" section_of[b, name] ":0x" offset_of[b, name] ",global,function")
        if (!(name in labelled)) emit(".globl \"" name "\"\n.type \"" name "\", @function\n\"" name "\":")
        labelled[name]
        targets = targets ".quad \"" name suffix(b) "\"\n"
        if (b == 1) slots = slots ".quad \"" name suffix(b) "\"\n"
    }
    if (everywhere) emit("endbr64\njmp *tensorops_portable_slots+" (8 * entries++) "(%rip)")
}

# One entry of the same name, and so of the same priority, stands for the builds' lists.
function settle_list(section,    b, label, table) {
    label = "tensorops_portable_list_" (++lists)
    for (b = 1; b <= builds; ++b) {
        if (!((b, section) in flags)) {
            table = table ".quad 0, 0\n"
            continue
        }
        change(b, "--rename-section=" section "=.data.rel.ro." label suffix(b) ",alloc,load,contents,data")
        change(b, "--add-symbol=" label suffix(b) "=.data.rel.ro." label suffix(b) ":0,global")
        table = table ".quad " label suffix(b) ", 0x" length_of[b, section] " / 8\n"
    }
    emit(".section .data.rel.ro, \"aw\"\n.balign 8\n" label "_table:\n" table ".text\n" label ":")
    emit("endbr64\nlea " label "_table(%rip), %rdi")
    emit("jmp tensorops_portable_" (section ~ /init/ ? "initialise" : "finalise"))
    emit(".section " section ", \"aw\"\n.balign 8\n.quad " label)
}

FNR == 1 {
    build[++builds] = FILENAME
    sub(/\.dump$/, "", build[builds])
    printf "" > (build[builds] ".changes")
    part = ""
}
/^Sections:/ || /^SYMBOL TABLE:/ { part = $1 }
/^Contents of section / {
    part = "Contents"
    section = substr($4, 1, length($4) - 1)
    keeps = section ~ /^\.rodata\./ && (builds, section) in has_global
    next
}
part == "Contents" && keeps {
    if ((section, $1) in contents && contents[section, $1] != $0) differs[section]
    contents[section, $1] = $0
}
part == "Sections:" && $7 ~ /^2\*\*/ {
    flags[builds, $2] = substr($0, index($0, " " $7 " "))
    length_of[builds, $2] = $3
    alignment[builds, $2] = 2 ^ substr($7, 4)
    if ($2 ~ /^\.(init|fini)_array/) list_sections[$2]
}
part == "SYMBOL" && /\t/ {
    split(substr($0, 26), columns, /[\t ]+/)
    section = columns[1]
    name = $NF
    kind = substr($0, 18, 7)
    if (kind ~ /i/) {
        print "tensorops-portable: " source " has the ifunc " name ", whose resolver would run on any processor" \
            > "/dev/stderr"
        failed = 1
        exit 2
    }
    if (kind ~ /^l/ || section ~ /^\*/) next
    section_of[builds, name] = section
    offset_of[builds, name] = $1
    size_of[builds, name] = columns[2] " bytes" # as text, since awk would read 1e2 as a number
    has_global[builds, section]
    if (!is(builds, section, "CODE")) data[name]
    else if (kind ~ /w/) change(builds, "--localize-symbol=" name)
    else {
        functions[without_build(name)]
        named[builds, without_build(name)] = name
    }
}

END {
    if (failed) exit 2
    for (name in data) settle_data(name)
    for (each in raised) {
        split(each, columns, SUBSEP)
        change(columns[1], "--set-section-alignment=" columns[2] "=" raised[each])
    }
    emit(".text")
    for (key in functions) settle_function(key)
    for (section in list_sections) settle_list(section)
    emit(".globl tensorops_portable_slots, tensorops_portable_targets, tensorops_portable_entries")
    emit(".data\n.balign 8\ntensorops_portable_slots:\n" slots)
    emit(".section .data.rel.ro, \"aw\"\n.balign 8\ntensorops_portable_targets:\n" targets)
    emit("tensorops_portable_entries:\n.quad " (entries + 0))
    emit(".section .init_array.00000, \"aw\"\n.balign 8\n.quad tensorops_portable_choose")
}

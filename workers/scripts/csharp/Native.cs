namespace PvsPortal
{
    using System;
    using System.Runtime.InteropServices;

    // Every access to an image's files and registry goes through this class, and no other class
    // imports a function. The Nt functions take counted names relative to a parent handle: so a
    // NUL cuts no name short, no path is too long, and nothing interprets "..", "NUL" or a dot.
    internal static class Native
    {
        [DllImport("advapi32.dll", SetLastError = true)]
        public static extern bool OpenProcessToken(IntPtr process, uint access, out IntPtr token);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        public static extern bool LookupPrivilegeValueW(string system, string name, out long luid);

        [DllImport("advapi32.dll", SetLastError = true)]
        public static extern bool AdjustTokenPrivileges(
            IntPtr token, bool disableAll, ref TokenPrivilege state, int length, IntPtr previous,
            IntPtr previousLength);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode)]
        public static extern int RegLoadKeyW(IntPtr parent, string name, string file);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode)]
        public static extern int RegUnLoadKeyW(IntPtr parent, string name);

        [DllImport("ntdll.dll")]
        public static extern int RtlNtStatusToDosError(uint status);

        [DllImport("ntdll.dll")]
        public static extern uint NtClose(IntPtr handle);

        [DllImport("ntdll.dll")]
        public static extern uint NtQuerySecurityObject(
            IntPtr handle, uint parts, [Out] byte[] buffer, int length, out int needed);

        [DllImport("ntdll.dll")]
        public static extern uint NtSetSecurityObject(IntPtr handle, uint parts, byte[] descriptor);

        [DllImport("ntdll.dll")]
        public static extern uint NtOpenKeyEx(
            out IntPtr key, uint access, ref ObjectAttributes target, uint options);

        [DllImport("ntdll.dll")]
        public static extern uint NtCreateKey(
            out IntPtr key, uint access, ref ObjectAttributes target, uint titleIndex,
            ref UnicodeString className, uint options, out uint disposition);

        [DllImport("ntdll.dll")]
        public static extern uint NtQueryKey(
            IntPtr key, int kind, [Out] byte[] buffer, int length, out int needed);

        [DllImport("ntdll.dll")]
        public static extern uint NtEnumerateKey(
            IntPtr key, int index, int kind, [Out] byte[] buffer, int length, out int needed);

        [DllImport("ntdll.dll")]
        public static extern uint NtEnumerateValueKey(
            IntPtr key, int index, int kind, [Out] byte[] buffer, int length, out int needed);

        [DllImport("ntdll.dll")]
        public static extern uint NtRenameKey(IntPtr key, ref UnicodeString name);

        [DllImport("ntdll.dll")]
        public static extern uint NtDeleteKey(IntPtr key);

        [DllImport("ntdll.dll")]
        public static extern uint NtFlushKey(IntPtr key);

        [DllImport("ntdll.dll")]
        public static extern uint NtQueryValueKey(
            IntPtr key, ref UnicodeString name, int kind, [Out] byte[] buffer, int length,
            out int needed);

        [DllImport("ntdll.dll")]
        public static extern uint NtSetValueKey(
            IntPtr key, ref UnicodeString name, uint titleIndex, uint type, byte[] data, int length);

        [DllImport("ntdll.dll")]
        public static extern uint NtDeleteValueKey(IntPtr key, ref UnicodeString name);

        [DllImport("ntdll.dll")]
        public static extern uint NtCreateFile(
            out IntPtr file, uint access, ref ObjectAttributes target, out IoStatusBlock io,
            IntPtr allocationSize, uint attributes, uint share, uint disposition, uint options,
            IntPtr extendedAttributes, int extendedLength);

        [DllImport("ntdll.dll")]
        public static extern uint NtQueryDirectoryFile(
            IntPtr folder, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            [Out] byte[] buffer, int length, int kind, [MarshalAs(UnmanagedType.U1)] bool single,
            IntPtr pattern, [MarshalAs(UnmanagedType.U1)] bool restart);

        [DllImport("ntdll.dll")]
        public static extern uint NtQueryInformationFile(
            IntPtr file, out IoStatusBlock io, [Out] byte[] buffer, int length, int kind);

        [DllImport("ntdll.dll")]
        public static extern uint NtSetInformationFile(
            IntPtr file, out IoStatusBlock io, byte[] buffer, int length, int kind);

        [DllImport("ntdll.dll")]
        public static extern uint NtFsControlFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            uint code, IntPtr input, int inputLength, [Out] byte[] buffer, int length);

        [DllImport("ntdll.dll")]
        public static extern uint NtReadFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            [Out] byte[] buffer, int length, ref long offset, IntPtr lockKey);

        [DllImport("ntdll.dll")]
        public static extern uint NtWriteFile(
            IntPtr file, IntPtr signal, IntPtr callback, IntPtr context, out IoStatusBlock io,
            byte[] buffer, int length, ref long offset, IntPtr lockKey);

        [DllImport("ntdll.dll")]
        public static extern uint NtFlushBuffersFile(IntPtr file, out IoStatusBlock io);
    }
}
